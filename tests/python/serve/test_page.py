"""The page in a real browser. What it should show comes from the command line and the window."""

import base64
import json
import subprocess

import pytest
from browser import HUB_NAME, wait_for
from served import Link

PLACE = ("run", "start_ns", "span_ns", "event", "rows", "tab", "search", "path")

# The share of pixels in which the canvas and a PNG differ by more than rounding does. The
# toolbar's buttons are left out, since a page has fewer.
DIFFERING_SHARE = """(async (png) => {
  const image = Object.assign(new Image(), { src: `data:image/png;base64,${png}` });
  await image.decode();
  const canvas = document.querySelector("canvas");
  if (canvas.width !== image.width || canvas.height !== image.height) return 1;
  const [own, native] = [canvas, image].map((picture) => {
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
    context.drawImage(picture, 0, 0);
    context.fillRect(0, 0, 466 * devicePixelRatio, 39 * devicePixelRatio);
    return context.getImageData(0, 0, image.width, image.height).data;
  });
  let count = 0;
  for (let at = 0; at < own.length; at += 4) {
    count += [0, 1, 2].some((part) => Math.abs(own[at + part] - native[at + part]) > 8);
  }
  return count / (own.length / 4);
})"""


def output(weft, folder, *words):
    return subprocess.run([weft, *words], cwd=folder, check=True, capture_output=True).stdout


def place(state):
    return {name: state.get(name) for name in PLACE}


def follow_first_finding(tab):
    state = tab.state()
    tab.drag((state["page_left"] + 300, state["page_top"] + 22))
    return tab.state(lambda state: "event" in state)


@pytest.mark.parametrize(
    ("density", "flags"),
    [(1, ["--finding", "1", "--highlight", "path"]), (2, ["--tab", "plots", "--theme", "dark"])],
)
def test_the_picture_is_the_native_one(weft, folder, tmp_path, serve, open_tab, density, flags):
    if not weft.with_name("weft-view").exists():
        pytest.skip("this build has no window")
    size = ["--size", "1200x760", "--scale", str(density)]
    output(weft, folder, "view", "job", *flags, *size, "--screenshot", tmp_path / "native.png")
    tab = open_tab(serve("job", *flags, *size[:2]).url, density=density)
    tab.state()
    png = base64.b64encode((tmp_path / "native.png").read_bytes()).decode()
    # OpenGL leaves open which of two triangles gets a pixel on their edge.
    share = tab.evaluate(f"{DIFFERING_SHARE}('{png}')")
    assert share < 0.0001
    assert tab.evaluate("performance.getEntriesByType('resource').length") == 0


def test_painting_only_what_changed_leaves_the_same_picture(server, open_tab):
    tab = open_tab(server.url)
    follow_first_finding(tab)
    tab.press("?", "Escape", "Tab")
    tab.state(lambda state: state["tab"] == "Details")
    tab.wheel(700, 300, 0, 40)
    tab.press("p")
    tab.state(lambda state: state["path"])
    assert tab.evaluate("""(() => {
      const before = canvas.toDataURL();
      painter.pixels.fill(0);
      painter.painted = [];
      painter.paint(painter.width, painter.height);
      return canvas.toDataURL() === before;
    })()""")


def test_zoom_pan_select_and_search(server, open_tab):
    tab = open_tab(server.url)
    whole = tab.state()["span_ns"]
    tab.press("w")
    zoomed = tab.state(lambda state: state["span_ns"] < whole)
    assert zoomed["span_ns"] == pytest.approx(whole / 1.4)
    tab.wheel(800, 300, 0, -100, held="Ctrl")
    zoomed = tab.state(lambda state: state["span_ns"] < zoomed["span_ns"])
    assert zoomed["span_ns"] == pytest.approx(whole / 1.4 / 1.3)

    # A trackpad's swipe and a drag both move the time by their length on the screen.
    tab.drag((700, 300), (750, 300), (800, 300))
    per_100_pixels = tab.state(lambda state: "range_ns" in state)["range_ns"]
    tab.wheel(800, 300, 50, 0)
    panned = tab.state(lambda state: state["start_ns"] != zoomed["start_ns"])
    assert panned["start_ns"] - zoomed["start_ns"] == pytest.approx(per_100_pixels / 2, rel=0.01)
    tab.drag((700, 300), (720, 300), (750, 300), button=2)
    tab.state(lambda state: abs(state["start_ns"] - zoomed["start_ns"]) < per_100_pixels / 100)

    tab.press("Escape", "Cmd+f", *"AllReduce", "Enter")
    found = tab.state(lambda state: "event" in state)
    assert (found["search"], "AllReduce" in found["event"]) == ("AllReduce", True)


def test_a_finding_leads_to_its_cause_and_the_url_takes_a_colleague_there(server, open_tab):
    tab = open_tab(server.url)
    assert "DataLoader" in follow_first_finding(tab)["event"]
    tab.press("p", "Tab")
    mine = tab.state(lambda state: state["tab"] == "Details")
    url = wait_for(lambda: tab.evaluate("location.hash.includes('tab=') && location.href"))
    theirs = open_tab(url)
    assert place(theirs.state()) == place(mine)
    assert theirs.evaluate("document.title") == "job - weft"

    theirs.evaluate("location.hash = 'run=stored&window=1000:9000'")
    assert theirs.state(lambda state: state.get("run") == "stored")["span_ns"] == 8000
    assert place(tab.state()) == place(mine)


def test_a_slider_predicts_and_its_command_can_be_copied_and_pasted(weft, folder, server, open_tab):
    tab = open_tab(server.url + "#tab=what-if")
    state = tab.state()
    left, top = state["page_left"], state["page_top"]
    tab.drag((left + 200, top + 100), (left + 160, top + 100), (left + 20, top + 100))
    state = tab.state(lambda state: state.get("what_if", "").endswith("=0"))
    assert state["what_if"] == "weft whatif job --scale data_loading=0"
    printed = json.loads(output(weft, folder, *state["what_if"].split()[1:], "--json"))
    assert state["predicted_ns"] == printed["predicted_ns"]

    tab.drag((left + 650, top + 90))
    wait_for(lambda: tab.evaluate("weft.copied"))
    tab.press("/")

    def pastes():
        tab.press("Ctrl+a", "Ctrl+v")
        return tab.state()["search"] == state["what_if"]

    wait_for(pastes)


def test_an_export_is_a_download(weft, folder, tmp_path, browser, server, open_tab):
    output(weft, folder, "export", "job", "-o", tmp_path / "job.csv")
    expected = (tmp_path / "job.csv").read_bytes()
    assert len(expected) > 4 * 128 * 1024  # It takes several pieces.
    tab = open_tab(server.url)
    tab.state()
    tab.press("Ctrl+e", *"../é.csv", "Enter")
    assert tab.state(lambda state: state["message"])["message"] == "Downloaded é.csv"
    saved = browser.downloads / "é.csv"
    wait_for(lambda: saved.exists() and saved.stat().st_size >= len(expected))
    assert saved.read_bytes() == expected
    assert not list(folder.parent.glob("*.csv")) + list(folder.glob("*.csv"))


def test_it_follows_the_size_and_density_of_the_screen(server, open_tab):
    tab = open_tab(server.url)
    tab.state()
    for width, height, density in [(900, 500, 1), (1000, 600, 2), (800, 600, 1.25)]:
        tab.resize(width, height, density)
        tab.state(lambda state, width=width: state["middle_right"] == width)
        sizes = tab.evaluate("[canvas.width, canvas.height, canvas.clientWidth]")
        assert sizes == [width * density, height * density, width]
    assert "DataLoader" in follow_first_finding(tab)["event"]


def test_a_tunnel_on_another_port_may_break_and_the_view_stays(server, open_tab):
    link = Link(server.port)
    tab = open_tab(f"http://localhost:{link.port}{server.path}")
    follow_first_finding(tab)
    tab.press("t", "?")
    before = tab.state(lambda state: state["dialog"] == "help")
    link.cut()
    wait_for(lambda: "connection is lost" in tab.notice())
    link.is_up = True
    wait_for(lambda: not tab.notice())
    tab.press("Escape")
    after = tab.state(lambda state: state["dialog"] == "none")
    assert (place(after), after["dark"]) == (place(before), True)
    link.close()


def test_each_refusal_says_what_to_do(serve, open_tab):
    server = serve("job")
    tab = open_tab(server.url)
    tab.state()

    other = open_tab(f"http://127.0.0.1:{server.port}/")
    assert "Open the whole URL" in other.evaluate("document.body.innerText")
    url = server.url.replace("127.0.0.1", HUB_NAME)
    other.call("browsingContext.navigate", url=url, wait="complete")
    assert "--allow-host" in other.evaluate("document.body.innerText")

    server.close()
    serve("job", "--port", server.port)
    wait_for(lambda: "token is missing or wrong" in tab.notice(), tab.notice)
