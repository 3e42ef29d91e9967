"""The page in a frame, through a real jupyter-server-proxy under a hub's name and path."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from browser import HUB_NAME, wait_for

JUPYTER = Path(__file__).resolve().parents[3] / "build/jupyter"
PREFIX = "/user/ada/"


@pytest.fixture
def jupyter(tmp_path):
    """Its URL, with no path."""
    if not (JUPYTER / "jupyter_server_proxy").exists():
        pytest.skip("jupyter-server-proxy is not installed")
    settings = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.base_url": PREFIX,
        "ServerApp.allow_root": True,
        "ServerApp.allow_remote_access": True,
        "ServerApp.jpserver_extensions": "jupyter_server_proxy=True",
        "IdentityProvider.token": "own",
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        settings["ServerApp.port"] = free.getsockname()[1]
    flags = [f"--{name}={value}" for name, value in settings.items()]
    log = tmp_path / "log"
    environment = os.environ | {"PYTHONPATH": str(JUPYTER), "HOME": str(tmp_path)}
    with log.open("w") as out:
        command = [sys.executable, "-m", "jupyter_server", *flags]
        process = subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=out)
    try:
        found = wait_for(lambda: re.search(r"127.0.0.1:(\d+)/user", log.read_text()), log.read_text)
        yield f"http://{HUB_NAME}:{found[1]}"
    finally:
        process.kill()
        process.wait()


def test_the_page_works_in_a_frame_behind_the_proxy(jupyter, browser, serve, open_tab):
    server = serve("job", JUPYTERHUB_SERVICE_PREFIX=PREFIX)
    notebook = open_tab(f"{jupyter}{PREFIX}?token=own")
    source = f"{PREFIX}proxy/{server.port}{server.path}"
    notebook.evaluate(f"""new Promise((onload) => {{
      const style = "position: fixed; top: 0; left: 0; width: 1100px; height: 700px; border: 0";
      document.body.append(Object.assign(document.createElement("iframe"),
                                         {{ src: "{source}", style, onload }}));
    }}).then(() => true)""")
    page = notebook.frame()
    state = page.state()
    assert (state["run"], state["middle_right"]) == ("job", 1100)
    assert notebook.evaluate("document.activeElement.tagName") != "IFRAME"

    notebook.drag((state["page_left"] + 300, state["page_top"] + 22))
    assert "DataLoader" in page.state(lambda state: "event" in state)["event"]
    notebook.press("Ctrl+e", "Enter")
    # Chromium keeps a download over plain HTTP under another name, until the user confirms it.
    wait_for(
        lambda: any("</svg>" in file.read_text() for file in browser.downloads.glob("job.svg*"))
    )

    # Over plain HTTP a page has no navigator.clipboard.
    notebook.press("/", *"loader", "Ctrl+a", "Ctrl+x")
    wait_for(lambda: page.evaluate("weft.copied"))
    notebook.press("Ctrl+v", "Ctrl+v")
    page.state(lambda state: state["search"] == "loaderloader")
