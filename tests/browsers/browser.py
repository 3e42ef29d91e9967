"""Headless Chromium or Firefox, worked through WebDriver BiDi, which both speak."""

import base64
import json
import os
import re
import shutil
import signal
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import websocket

PATIENCE_S = 120
HUB_NAME = "hub.test"  # The browsers take it for this machine, and look no other name up.
PROGRAMS = {"chromium": ["chromium", "chromedriver"], "firefox": ["firefox-esr"]}
KEYS = {"Enter": "\ue007", "Escape": "\ue00c", "Tab": "\ue004", "Ctrl": "\ue009", "Cmd": "\ue03d"}
Result = TypeVar("Result")


def wait_for(condition: Callable[[], Result | None], what: Callable[[], object] = str) -> Result:
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(what())
        time.sleep(0.03)
    return result


def is_installed(name: str) -> bool:
    return all(shutil.which(program) for program in PROGRAMS[name])


class Browser:
    def __init__(self, name: str, folder: Path) -> None:
        self.name = name
        self.folder = folder
        self.downloads = folder / "downloads"
        self.downloads.mkdir(parents=True)
        self.calls = 0
        if name == "chromium":
            self.start_chromium()
        else:
            self.start_firefox()

    def start(self, command: list[str], announcement: str) -> str:
        log = self.folder / "log"
        with log.open("w") as out:
            self.process = subprocess.Popen(
                command,
                stdout=out,
                stderr=out,
                env=os.environ | {"HOME": str(self.folder), "TMPDIR": str(self.folder)},
                preexec_fn=os.setpgrp,
            )
        return wait_for(lambda: re.search(announcement, log.read_text()), log.read_text)[1]

    def connect(self, url: str) -> None:
        self.socket = websocket.create_connection(
            url, PATIENCE_S, suppress_origin=True, skip_utf8_validation=True, http_no_proxy=["*"]
        )

    def start_chromium(self) -> None:
        port = self.start(["chromedriver", "--port=0"], r"successfully on port (\d+)")
        names = f"MAP {HUB_NAME} 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND"
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"]
        flags += ["--no-proxy-server", f"--host-resolver-rules={names}, EXCLUDE 127.0.0.1"]
        options = {"args": flags, "prefs": {"download.default_directory": str(self.downloads)}}
        wanted = {"alwaysMatch": {"webSocketUrl": True, "goog:chromeOptions": options}}
        body = json.dumps({"capabilities": wanted}).encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://127.0.0.1:{port}/session", body) as reply:
            self.connect(json.load(reply)["value"]["capabilities"]["webSocketUrl"])

    def start_firefox(self) -> None:
        profile = self.folder / "profile"
        profile.mkdir()
        settings = {
            "browser.download.folderList": 2,
            "browser.download.dir": str(self.downloads),
            "browser.download.alwaysOpenPanel": False,
            "network.proxy.type": 0,
            "network.dns.disabled": True,
            "network.dns.localDomains": HUB_NAME,
        }
        lines = [f'user_pref("{key}", {json.dumps(value)});\n' for key, value in settings.items()]
        (profile / "user.js").write_text("".join(lines))
        command = ["firefox-esr", "--headless", "--profile", str(profile)]
        url = self.start([*command, "--remote-debugging-port=0"], r"BiDi listening on (ws://\S+)")
        self.connect(f"{url}/session")
        self.call("session.new", capabilities={})

    def close(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.socket.shutdown()

    def call(self, method: str, **params: object) -> Any:
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv())).get("id") != self.calls:
            pass
        if reply["type"] == "error":
            raise RuntimeError(f"{method}: {reply['error']}: {reply['message']}")
        return reply["result"]

    def open(self, url: str, width: int = 1200, height: int = 760, density: float = 1) -> "Tab":
        tab = Tab(self, self.call("browsingContext.create", type="window")["context"])
        tab.resize(width, height, density)
        tab.call("browsingContext.navigate", url=url, wait="complete")
        return tab


class Tab:
    """A tab, or a frame in one, that shows weft's page."""

    def __init__(self, browser: Browser, context: str) -> None:
        self.browser = browser
        self.context = context

    def call(self, method: str, **params: object) -> Any:
        return self.browser.call(method, context=self.context, **params)

    def close(self) -> None:
        self.call("browsingContext.close")

    def frame(self) -> "Tab":
        tree = self.browser.call("browsingContext.getTree", root=self.context)
        return Tab(self.browser, tree["contexts"][0]["children"][0]["context"])

    def resize(self, width: int, height: int, density: float = 1) -> None:
        viewport = {"width": width, "height": height}
        self.call("browsingContext.setViewport", viewport=viewport, devicePixelRatio=density)

    def evaluate(self, expression: str) -> Any:
        reply = self.browser.call(
            "script.evaluate",
            expression=f"(async () => JSON.stringify((await ({expression})) ?? null))()",
            target={"context": self.context},
            awaitPromise=True,
        )
        if reply["type"] != "success":
            raise RuntimeError(reply["exceptionDetails"]["text"])
        return json.loads(reply["result"]["value"])

    def state(self, condition: Callable[[dict[str, Any]], object] = bool) -> dict[str, Any]:
        """Waits for a frame with no work under way whose state meets the condition."""

        def matching() -> dict[str, Any] | None:
            state = self.evaluate("window.weft?.shown?.settled ? weft.shown.state : null")
            return state if state and condition(state) else None

        return wait_for(matching, lambda: self.evaluate("[window.weft, document.body.innerText]"))

    def notice(self) -> str:
        return str(self.evaluate("document.getElementById('notice').textContent"))

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("browsingContext.captureScreenshot")["data"])

    def act(self, kind: str, actions: list[dict[str, object]]) -> None:
        self.call("input.performActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def press(self, *chords: str) -> None:
        """Each is a key, or keys that are held together, as in "Ctrl+e"."""
        actions: list[dict[str, object]] = []
        for chord in chords:
            keys = [KEYS.get(key, key) for key in chord.split("+")]
            actions += [{"type": "keyDown", "value": key} for key in keys]
            actions += [{"type": "keyUp", "value": key} for key in reversed(keys)]
        self.act("key", actions)

    def drag(self, *points: tuple[int, int], button: int = 0) -> None:
        """With one point, it is a click."""
        first, *rest = ({"type": "pointerMove", "x": x, "y": y} for x, y in points)
        down, up = ({"type": kind, "button": button} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", [first, down, *rest, up])

    def wheel(self, x: int, y: int, right: int, down: int, held: str = "") -> None:
        self.act("pointer", [{"type": "pointerMove", "x": x, "y": y}])
        if held:
            self.act("key", [{"type": "keyDown", "value": KEYS[held]}])
        self.act("wheel", [{"type": "scroll", "x": x, "y": y, "deltaX": right, "deltaY": down}])
        self.call("input.releaseActions")
