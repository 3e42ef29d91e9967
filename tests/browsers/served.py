"""A running `weft view`, and a simulated link to it."""

import contextlib
import os
import queue
import socket
import subprocess
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit


def headless_environment(folder: Path, **more: str) -> dict[str, str]:
    dropped = {"DISPLAY", "WAYLAND_DISPLAY", "WEFT_DB", "JUPYTERHUB_SERVICE_PREFIX"}
    kept = {name: value for name, value in os.environ.items() if name not in dropped}
    return kept | {"XDG_CONFIG_HOME": str(folder / "config")} | more


class Served:
    """It ends with this process, whatever becomes of that."""

    def __init__(self, weft: Path, folder: Path, *words: object, **environment: str) -> None:
        self.process = subprocess.Popen(
            [weft, "view", "--end-with-stdin", *map(str, words)],
            cwd=folder,
            env=headless_environment(folder, **environment),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert self.process.stdout is not None
        self.url = self.process.stdout.readline().strip()
        if not self.url:
            raise RuntimeError(self.process.communicate()[1])
        self.port = urlsplit(self.url).port or 0
        self.path = "/?" + urlsplit(self.url).query

    def close(self) -> str:
        """Returns its standard error."""
        return "" if self.process.returncode is not None else self.process.communicate()[1]


class Link:
    """Forwards another local port, as `ssh -L` does. Each direction has the rate, which its
    connections share, and half the round trip. A connection's first bytes wait a round trip more,
    for its handshake. Like a slow router, it queues without limit."""

    PACKET_BYTES = 16384

    def __init__(self, port: int, round_trip_s: float = 0, bits_per_s: float = 1e12) -> None:
        self.target = port
        self.round_trip_s = round_trip_s
        self.bits_per_s = bits_per_s
        self.is_up = True
        self.free_at = [0.0, 0.0]
        self.sockets: list[socket.socket] = []
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                if not self.is_up:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self.target))
                self.sockets += [near, far]
                for way, (source, sink) in enumerate([(near, far), (far, near)]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    packets: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
                    threading.Thread(
                        target=self.take, args=(way, source, packets), daemon=True
                    ).start()
                    threading.Thread(target=self.give, args=(sink, packets), daemon=True).start()

    def take(
        self, way: int, source: socket.socket, packets: "queue.SimpleQueue[tuple[float, bytes]]"
    ) -> None:
        opens_at = time.monotonic() + self.round_trip_s
        with contextlib.suppress(OSError):
            while data := source.recv(self.PACKET_BYTES):
                start = max(time.monotonic(), self.free_at[way])
                self.free_at[way] = start + 8 * len(data) / self.bits_per_s
                packets.put((max(self.free_at[way], opens_at) + self.round_trip_s / 2, data))
        packets.put((0, b""))

    def give(self, sink: socket.socket, packets: "queue.SimpleQueue[tuple[float, bytes]]") -> None:
        with contextlib.suppress(OSError):
            for due, data in iter(packets.get, (0, b"")):
                time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def cut(self) -> None:
        """Breaks every connection, and refuses new ones until is_up is set."""
        self.is_up = False
        while self.sockets:
            with self.sockets.pop() as end, contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
