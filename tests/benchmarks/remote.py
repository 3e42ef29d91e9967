"""The served viewer in Chromium, through a simulated link. The large trace takes about 4 GB."""

import shutil
import statistics
import sys
from typing import Any

from harness import BUILD, ROOT, WEFT, Session, Skipped, output_of
from viewer import RANKS, write_run

ROUND_TRIP_S = 0.05
BITS_PER_S = 20e6
SCREENS = [(1440, 860, 1), (1440, 860, 2)]
LAUNCHES = 3

# Swipes sideways 60 times a second, to and fro. An input's delay ends when the first frame that
# follows from it has been put on the canvas.
PAN = """(async (seconds) => {
  const waiting = [];
  const delays = [];
  let frames = 0;
  const onShown = () => {
    frames++;
    while (waiting.length > 0 && waiting[0].number <= weft.shown.inputs) {
      delays.push(performance.now() - waiting.shift().time);
    }
  };
  addEventListener("weft-shown", onShown);
  const [start, bytes] = [performance.now(), weft.bytes];
  for (let i = 0; i < 60 * seconds; i++) {
    const time = start + (i * 1000) / 60;
    const early = time - performance.now();
    if (early > 0) await new Promise((resume) => setTimeout(resume, early));
    const deltaX = i % 60 < 30 ? 7 : -7.3;
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaX, bubbles: true }));
    waiting.push({ number: weft.inputs, time });
  }
  const rate = (1000 * frames) / (performance.now() - start);
  const frameBytes = (weft.bytes - bytes) / frames;
  while (waiting.length > 0) await new Promise((resume) => setTimeout(resume, 10));
  removeEventListener("weft-shown", onShown);
  delays.sort((a, b) => a - b);
  const [median, slow] = [0.5, 0.95].map((share) => delays[Math.floor(share * delays.length)]);
  return { rate, frameBytes, median, slow };
})(3)"""

NOTE_FIRST_PICTURE = """() => addEventListener("weft-shown", () => {
  if (weft.shown.state.run) window.firstPicture ??= performance.now();
})"""


def visit(browser: Any, url: str, screen: tuple[int, int, int]) -> dict[str, float]:
    """With every rank open and most of the run in view, which makes full frames."""
    tab = browser.open(url, *screen)
    rows = tab.state()["rows"]
    tab.wheel(screen[0] // 2, screen[1] // 3, 0, 0)
    tab.press("e", "w")
    tab.state(lambda state: state["rows"] >= rows and state["start_ns"] > 0)
    figures: dict[str, float] = tab.evaluate(PAN) | {"first": tab.evaluate("firstPicture")}
    tab.close()
    return figures


def measure(session: Session, browser: Any, events: int) -> list[dict[str, float]]:
    from served import Link, Served

    traces = session.scratch / f"traces-{events}"
    store = ["--db", f"{traces}.db"]
    write_run(traces, events, RANKS)
    output_of(WEFT, "import", traces, "--name", "run", *store)
    shutil.rmtree(traces)
    server = Served(WEFT, session.scratch, "run", *store)
    opener = browser.open(server.url)
    opener.state()
    opener.close()
    link = Link(server.port, ROUND_TRIP_S, BITS_PER_S)
    results = []
    for screen in SCREENS:
        url = f"http://127.0.0.1:{link.port}{server.path}"
        samples = [visit(browser, url, screen) for _ in range(LAUNCHES)]
        median = {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}
        session.row(
            f"{events:,}",
            "{} x {} at {}".format(*screen),
            f"{median['first'] / 1000:.2f} s",
            f"{median['rate']:.0f}",
            f"{median['frameBytes'] / 1000:.0f} kB",
            *(f"{median[key]:.0f} ms" for key in ("median", "slow")),
        )
        results.append(median)
    link.close()
    server.close()
    return results


def run(session: Session) -> None:
    sys.path += [str(ROOT / "tests/browsers"), str(BUILD / "python")]
    from browser import Browser, is_installed

    if not WEFT.with_name("weft-serve").exists() or not is_installed("chromium"):
        raise Skipped("it needs the viewer, Chromium and its driver. Run scripts/setup --tests")
    headings = ["First picture", "Frames a second", "A frame", "Input to picture"]
    session.table("Events", "Screen", *headings, "95th percentile")
    browser = Browser("chromium", session.scratch / "browser")
    try:
        browser.call("script.addPreloadScript", functionDeclaration=NOTE_FIRST_PICTURE)
        rows = [
            row for events in (200_000, 20_000_000) for row in measure(session, browser, events)
        ]
    finally:
        browser.close()
    first_s = max(row["first"] for row in rows) / 1000
    session.figure("First picture in a browser, at worst", first_s, "under", 1, " s")
    rate = min(row["rate"] for row in rows)
    session.figure("Frames a second while panning, at worst", rate, "at least", 15)
    delay_ms = max(row["median"] for row in rows)
    session.figure("Median time from input to picture, at worst", delay_ms, "under", 120, " ms")
