// Connects the page to its viewer on the server, and again whenever that breaks. page.h describes
// what comes. `weft.shown` is the head of the frame on the screen, for scripts and tests.

const FIRST_RETRY_MS = 200;
const LONGEST_RETRY_MS = 3000;
const URL_PERIOD_MS = 400; // Safari allows 100 changes of the URL in 30 s.

const screenArea = document.getElementById("screen");
const notice = document.getElementById("notice");
const canvas = document.querySelector("canvas");
const keyboard = document.querySelector("textarea");
const painter = new Painter(canvas);
const tabId = crypto.getRandomValues(new Uint32Array(4)).join("-");

const weft = (window.weft = { shown: null, copied: null, inputs: 0, bytes: 0 });
let socket = null;
let retryMs = FIRST_RETRY_MS;
let latest = null;
let urlTimer = null;
let pieces = [];

function send(message) {
  if (socket.readyState !== WebSocket.OPEN) return;
  socket.send(message);
  weft.inputs++;
}

function sendSize() {
  const { width, height } = screenArea.getBoundingClientRect();
  const numbers = [width, height, 1000].map((length) => Math.round(length * devicePixelRatio));
  send(`size ${numbers.join(" ")}`);
}

// A move to another screen may change the density alone.
function watchDensity() {
  const onChange = () => {
    sendSize();
    watchDensity();
  };
  matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", onChange, { once: true });
}

function showLatest() {
  if (weft.shown === latest) return;
  painter.paint(latest.width, latest.height);
  canvas.style.width = `${latest.width / devicePixelRatio}px`;
  canvas.style.height = `${latest.height / devicePixelRatio}px`;
  screenArea.style.cursor = latest.cursor;
  if (latest.state.run !== weft.shown?.state.run) {
    document.title = latest.state.run ? `${latest.state.run} - weft` : "weft";
  }
  weft.shown = latest;
  dispatchEvent(new Event("weft-shown"));
  urlTimer ??= setTimeout(() => {
    urlTimer = null;
    if (location.hash.slice(1) !== latest.link) history.replaceState(null, "", `#${latest.link}`);
  }, URL_PERIOD_MS);
}

function takePiece(head, bytes) {
  if (head.first) pieces = [];
  pieces.push(new Blob([bytes])); // The browser may keep a Blob on its disk.
  if (!head.last) return;
  const KEEP_MS = 60_000; // Nothing tells when the browser has begun to read it.
  const href = URL.createObjectURL(new Blob(pieces.splice(0), { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: head.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
}

async function inflate(packed) {
  const stream = new DecompressionStream("gzip");
  const writer = stream.writable.getWriter();
  writer.write(packed);
  writer.close();
  return new Uint8Array(await new Response(stream.readable).arrayBuffer());
}

function take(bytes) {
  const headEnd = bytes.indexOf(10);
  const head = JSON.parse(new TextDecoder().decode(bytes.subarray(0, headEnd)));
  const body = bytes.subarray(headEnd + 1);
  if (head.kind === "atlas") return painter.setAtlas(body, head.width);
  if (head.kind === "piece") return takePiece(head, body);
  painter.read(body);
  if (head.copied !== null) copyText((weft.copied = head.copied), keyboard);
  latest = head;
  notice.textContent = "";
  retryMs = FIRST_RETRY_MS;
  requestAnimationFrame(showLatest);
}

// A socket does not tell why it was refused, but a plain request does.
async function explainLoss() {
  let text = "The connection is lost. Is `weft view` still running, and the ssh tunnel? Trying again…";
  try {
    const response = await fetch(location.href);
    if (response.ok) text = "Connecting again. If this stays, a proxy may not pass WebSockets on.";
    if ([401, 403, 503].includes(response.status) &&
        response.headers.get("Content-Type").startsWith("text/plain")) {
      text = await response.text();
    }
  } catch {
    // Nothing answers, as the first text says.
  }
  if (socket.readyState !== WebSocket.OPEN) notice.textContent = text;
}

function connect() {
  const url = new URL(location.pathname + location.search, location.href);
  url.protocol = url.protocol.replace("http", "ws");
  url.searchParams.set("tab", tabId);
  const own = (socket = new WebSocket(url));
  own.binaryType = "arraybuffer";
  own.onopen = () => {
    weft.inputs = 0;
    sendSize();
    send(`start ${latest?.link ?? location.hash.slice(1)}`);
  };
  let earlier = Promise.resolve();
  own.onmessage = ({ data }) => {
    weft.bytes += data.byteLength;
    const inflated = inflate(data);
    earlier = earlier.then(async () => {
      const bytes = await inflated;
      if (own.readyState !== WebSocket.OPEN) return;
      take(bytes);
      own.send("got");
    }).catch((error) => {
      console.error(error);
      own.close();
    });
  };
  own.onclose = () => {
    pieces = [];
    if (retryMs > FIRST_RETRY_MS) explainLoss(); // Proxies end idle connections, which is no news.
    setTimeout(connect, retryMs);
    retryMs = Math.min(2 * retryMs, LONGEST_RETRY_MS);
  };
}

if (window.DecompressionStream) {
  connect();
  listenToPointer(screenArea, keyboard, send);
  listenToKeys(keyboard, send);
  new ResizeObserver(sendSize).observe(screenArea);
  watchDensity();
  addEventListener("hashchange", () => send(`go ${location.hash.slice(1)}`));
  addEventListener("pagehide", () => send("bye"));
} else {
  notice.textContent = "This browser is too old. Use Chrome 87, Firefox 113, Safari 16.4 or later.";
}
