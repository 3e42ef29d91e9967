"""WEFT_BROWSER=firefox runs these in Debian's firefox-esr instead of Chromium."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from browser import Browser, is_installed
from served import Served

ROOT = Path(__file__).resolve().parents[3]


def pytest_addoption(parser):
    parser.addoption("--weft", type=Path, default=ROOT / "build/bin/weft")


@pytest.fixture(scope="session")
def weft(request):
    return request.config.getoption("--weft")


@pytest.fixture(scope="session")
def folder(tmp_path_factory, weft):
    """It holds "job", whose rank 2 has a slow data loader, and a store with that as "stored"."""
    folder = tmp_path_factory.mktemp("served")
    simulate = [sys.executable, "-B", ROOT / "tests/jobs/simulate.py", "run", "loader-on-one"]
    for command in (
        [*simulate, "--steps", "3", "--out", "job"],
        [weft, "import", "job", "--name", "stored", "--db", "weft.db"],
    ):
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def serve(weft, folder):
    servers = []

    def start(*words, **environment):
        servers.append(Served(weft, folder, *words, **environment))
        return servers[-1]

    yield start
    for server in servers:
        assert "a page failed" not in server.close()
        assert server.process.returncode == 0


@pytest.fixture
def server(serve):
    return serve("job")


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    name = os.environ.get("WEFT_BROWSER", "chromium")
    if not is_installed(name):
        pytest.skip(f"{name} or its driver is not installed")
    browser = Browser(name, tmp_path_factory.mktemp(name))
    yield browser
    browser.close()


@pytest.fixture
def open_tab(browser):
    tabs = []

    def open_one(*arguments, **options):
        tabs.append(browser.open(*arguments, **options))
        return tabs[-1]

    yield open_one
    for tab in tabs:
        tab.close()
