// Turns the browser's events into the messages of parse/messages.h.

const IS_MAC = /Mac|iPad/.test(navigator.platform);
// In the order of gui::Key, from 1.
const NAMED_KEYS = ["Tab", "ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End",
  "Delete", "Backspace", "Enter", "Escape", "F1", "F5"];
// With Ctrl or Cmd, all other keys stay the browser's. V comes as a paste.
const OWN_CTRL_KEYS = ["a", "c", "e", "f", "x", "y", "z", "arrowleft", "arrowright", "home", "end",
  "backspace", "delete"];
const PIXELS_PER_NOTCH = 60; // The timeline scrolls so far for one, and so follows a trackpad.
const PIXELS_PER_LINE = 20;
// A pinch comes as Ctrl and a wheel, with 100 times the logarithm of its factor. A notch zooms by 1.3.
const PINCH_PER_NOTCH = 100 * Math.log(1.3);
const LONGEST_PASTE = 4096; // At three bytes for each, it still fits a message.

function modifiersOf(event) {
  return (event.ctrlKey || event.metaKey ? 1 : 0) + (event.shiftKey ? 2 : 0);
}

function keyNumber(name) {
  return /^[a-z]$/i.test(name) ? name.toUpperCase().charCodeAt(0) : NAMED_KEYS.indexOf(name) + 1;
}

function listenToPointer(screen, keyboard, send) {
  let isMenuClick = false; // Ctrl and a click, on a Mac.
  const sendPointer = (event) => {
    const [x, y] = [event.clientX, event.clientY].map((at) => Math.round(at * devicePixelRatio));
    const buttons = isMenuClick && event.buttons === 1 ? 2 : event.buttons;
    send(`pointer ${x} ${y} ${buttons} ${modifiersOf(event)}`);
  };
  screen.addEventListener("pointerdown", (event) => {
    isMenuClick = IS_MAC && event.ctrlKey;
    screen.setPointerCapture(event.pointerId);
    keyboard.focus({ preventScroll: true });
    sendPointer(event);
  });
  for (const type of ["pointermove", "pointerup", "pointercancel"]) {
    screen.addEventListener(type, sendPointer);
  }
  screen.addEventListener("pointerleave", () => send("leave"));
  // These would take the keyboard away, scroll, or show the browser's menu.
  for (const type of ["mousedown", "contextmenu"]) {
    screen.addEventListener(type, (event) => event.preventDefault());
  }
  // A dropped file would replace the page.
  for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());

  const sendWheel = (event) => {
    if (parent !== window && !document.hasFocus()) return; // The notebook is being scrolled.
    event.preventDefault();
    const unit = [1, PIXELS_PER_LINE, innerHeight][event.deltaMode];
    const [right, down] = [event.deltaX * unit, event.deltaY * unit];
    const notches = event.ctrlKey || event.metaKey
      ? [0, Math.min(Math.max(down / PINCH_PER_NOTCH, -1), 1)]
      : (event.shiftKey ? [right + down, 0] : [right, down]).map((by) => by / PIXELS_PER_NOTCH);
    const [x, y] = notches.map((by) => Math.round(-1000 * by));
    send(`wheel ${x} ${y} ${modifiersOf(event) & 1}`);
  };
  screen.addEventListener("wheel", sendWheel, { passive: false });
}

function listenToKeys(keyboard, send) {
  const type = (text) => {
    for (const letter of text) if (letter >= " ") send(`type ${letter.codePointAt(0)}`);
  };
  addEventListener("keydown", (event) => {
    if (event.isComposing || event.keyCode === 229) return; // An input method has the key.
    // AltGr, and a Mac's Option, type signs such as [ and ].
    const isThirdLevel = event.getModifierState("AltGraph") || (IS_MAC && event.altKey);
    const isCtrl = !isThirdLevel && (event.ctrlKey || event.metaKey);
    if (isCtrl && !OWN_CTRL_KEYS.includes(event.key.toLowerCase())) return;
    // Shift+Tab is the way out for those who have only a keyboard.
    if ((event.altKey && !isThirdLevel) || (event.key === "Tab" && event.shiftKey)) return;
    const key = keyNumber(event.key);
    const place = keyNumber(event.code.replace(/^Key/, ""));
    const isTyped = !isCtrl && [...event.key].length === 1;
    if (key === 0 && !isTyped) return;
    event.preventDefault();
    if (!isThirdLevel && (key || place)) send(`key ${key || place} ${place} ${modifiersOf(event)}`);
    if (isTyped) type(event.key);
  });
  const takeComposed = (event) => {
    if (event.isComposing) return;
    type(keyboard.value);
    keyboard.value = "";
  };
  keyboard.addEventListener("input", takeComposed);
  keyboard.addEventListener("compositionend", takeComposed);
  addEventListener("paste", (event) => {
    event.preventDefault();
    send(`paste ${event.clipboardData.getData("text").slice(0, LONGEST_PASTE)}`);
  });
  // In a notebook the keyboard stays with the cell until the page is clicked.
  if (parent === window) keyboard.focus();
}

// navigator.clipboard is missing over plain HTTP, and refused in a frame that was not allowed it.
async function copyText(text, keyboard) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    keyboard.value = text;
    keyboard.select();
    document.execCommand("copy");
    keyboard.value = "";
  }
}
