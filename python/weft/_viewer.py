"""The served viewer, as a process that ends with Python."""

import html
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from _weft_command import PROGRAM

from weft._errors import ArgumentError, Error

EXIT_BAD_INPUT = 2

# A viewer serves on when nothing else refers to it, as after `weft.open(...).view()`.
_serving: set["Viewer"] = set()


class Viewer:
    """A running `weft view --serve`. Its `url` has the token, and works on this machine."""

    def __init__(self, words: Sequence[str], folder: Path) -> None:
        self.height = 700
        with tempfile.TemporaryFile("w+", errors="replace") as messages:
            # In a new session, since a notebook's interrupt goes to the kernel's whole group.
            self._process = subprocess.Popen(
                [PROGRAM, "view", "--serve", "--end-with-stdin", *words],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=messages,
                text=True,
                start_new_session=True,
            )
            assert self._process.stdout is not None
            self.url: str = self._process.stdout.readline().strip()
            if not self.url:
                self._process.communicate()
                messages.seek(0)
                kind = ArgumentError if self._process.returncode == EXIT_BAD_INPUT else Error
                raise kind(messages.read().strip())
        _serving.add(self)

    @property
    def is_serving(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        """Stops the server."""
        _serving.discard(self)
        self._process.terminate()
        with self._process:  # Closes the pipes, and waits.
            pass

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<weft.Viewer {self.url if self.is_serving else 'closed'}>"

    def _repr_html_(self) -> str:
        address = self.url
        # There the browser is on another machine, and comes through jupyter-server-proxy.
        if hub := os.environ.get("JUPYTERHUB_SERVICE_PREFIX"):
            parts = urlsplit(self.url)
            address = f"{hub.rstrip('/')}/proxy/{parts.port}/?{parts.query}"
        address = html.escape(address)
        return (
            f'<iframe src="{address}" title="weft" allow="clipboard-write" '
            f'style="width:100%;height:{int(self.height)}px;border:0"></iframe>'
            f'<a href="{address}" target="_blank" rel="noreferrer">Open in a tab</a>'
        )
