"""The server as a plain HTTP and WebSocket client sees it."""

import gzip
import http.client
import json
import random
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
import websocket
from browser import PATIENCE_S
from served import Served, headless_environment

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def status(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE_S)
    connection.request(method, path, headers=headers)
    response = connection.getresponse()
    assert (b"<canvas" in response.read()) == (response.status == 200)
    connection.close()
    return response.status


def statuses(server, path, **headers):
    return status(server, path, **headers), status(server, path, **headers, **UPGRADE)


class Client:
    def __init__(self, server, link="", tab=""):
        url = f"ws://127.0.0.1:{server.port}{server.path}&tab={tab}"
        self.socket = websocket.create_connection(url, PATIENCE_S, http_no_proxy=["*"])
        self.send("size 1200 760 1000", f"start {link}")

    def send(self, *messages):
        for message in messages:
            self.socket.send(message)

    def receive(self):
        """The head of the next message, with its size on the wire."""
        packed = self.socket.recv()
        return json.loads(gzip.decompress(packed).partition(b"\n")[0]) | {"bytes": len(packed)}

    def frame(self, condition=bool):
        while True:
            head = self.receive()
            self.send("got")
            if head["kind"] == "frame" and head["settled"] and condition(head["state"]):
                return head

    def close_code(self):
        while (frame := self.socket.recv_frame()).opcode != websocket.ABNF.OPCODE_CLOSE:
            pass
        return int.from_bytes(frame.data[:2], "big")


def key(letter, modifiers=0):
    return f"key {ord(letter)} {ord(letter)} {modifiers}"


def test_with_no_display_view_prints_one_url_and_the_ssh_line(weft, folder):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
    with subprocess.Popen(
        [weft, "view", "job"], cwd=folder, env=headless_environment(folder), text=True, **pipes
    ) as process:
        url = process.stdout.readline()
        process.send_signal(signal.SIGINT)
        rest, directions = process.communicate()
    assert (process.returncode, rest) == (0, "")
    port, token = url.strip().removeprefix("http://127.0.0.1:").split("/?weft_token=")
    assert f"ssh -N -L {port}:127.0.0.1:{port} " in directions
    assert len(bytes.fromhex(token)) == 16
    assert token not in directions


def test_bad_flags_and_a_taken_port_are_refused_in_one_line(weft, folder, server):
    for words, code, part in [
        (["absent"], 2, "no such file or folder"),
        (["job", "--port", "65536"], 2, "--port"),
        (["job", "--allow-host", "https://hub.test/"], 2, "--allow-host"),
        (["job", "--screenshot", "a.png"], 2, "cannot be served"),
        (["job", "--finding", "99"], 2, "--finding"),
        (["job", "--port", str(server.port)], 3, "--port"),
    ]:
        command = [weft, "view", "--serve", *words]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60)
        assert (result.returncode, result.stdout, result.stderr.count("\n")) == (code, "", 1)
        assert part in result.stderr


def test_it_listens_on_loopback_alone_and_its_token_is_in_no_process_list(serve):
    server, other = serve("job"), serve("job")
    token = server.path.partition("=")[2]
    assert server.path != other.path
    for name in ("cmdline", "environ"):
        assert token.encode() not in Path(f"/proc/{server.process.pid}/{name}").read_bytes()
    listening = [
        columns[1]
        for table in Path("/proc/net").glob("tcp*")
        for columns in map(str.split, table.read_text().splitlines())
        if columns[3] == "0A" and columns[1].endswith(f":{server.port:04X}")
    ]
    assert listening == [f"0100007F:{server.port:04X}"]


def test_nobody_else_can_answer_for_localhost(weft, folder, server):
    try:
        taken = socket.create_server(("::1", 0), family=socket.AF_INET6)
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    with taken, pytest.raises(RuntimeError, match="cannot listen on localhost"):
        Served(weft, folder, "job", "--port", taken.getsockname()[1])
    for address in ("::1", "::"):
        with pytest.raises(OSError, match="already in use"):
            socket.create_server((address, server.port), family=socket.AF_INET6)


def test_every_request_needs_the_token(server):
    assert statuses(server, server.path) == (200, 101)
    assert statuses(server, server.path.replace("?", "?a=&b&")) == (200, 101)
    wrong = server.path[:-1] + ("1" if server.path.endswith("0") else "0")
    for path in ("/", "/?weft_token=", wrong, server.path[:-1], server.path + "0", "/weft.db"):
        assert statuses(server, path) == (401, 401), path
    assert status(server, "/", "POST") == 401
    for path in ("/weft.db", "/job/rank-0.json", "/../weft.db"):
        assert statuses(server, path + server.path[1:]) == (404, 404), path


def test_host_and_origin_are_checked(serve):
    server = serve("job", "--allow-host", "Proxy.test,other.test")
    for headers in (
        {"Host": "localhost:9"},
        {"Host": "[::1]:9", "Origin": "http://[::1]:9"},
        {"Host": "proxy.test", "Origin": "https://proxy.test"},
        {"Origin": "https://other.test:8443"},
    ):
        assert statuses(server, server.path, **headers) == (200, 101), headers
    for headers in (
        {"Host": "foreign.test"},
        {"Host": "foreign.test", "Origin": "http://foreign.test"},
        {"Host": "localhost.foreign.test"},
        {"Host": "foreign.test", "X-Forwarded-Context": f"/proxy/{server.port}"},
        {"Origin": "https://foreign.test"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
    ):
        assert statuses(server, server.path, **headers) == (403, 403), headers


def test_a_hub_is_known_only_by_its_proxy_and_the_token(serve):
    server = serve("job", JUPYTERHUB_SERVICE_PREFIX="/user/ada/")
    proxy = {"X-Forwarded-Context": f"/user/ada/proxy/{server.port}"}
    assert status(server, "/", Host="hub.test", **proxy) == 401
    assert statuses(server, server.path, Host="hub.test") == (403, 403)
    assert status(server, server.path, Host="hub.test", Cookie="a=" + "b" * 8000, **proxy) == 200
    assert statuses(server, server.path, Host="hub.test") == (200, 101)
    assert statuses(server, server.path, Host="foreign.test") == (403, 403)


def test_long_wrong_or_too_many_messages_end_only_their_connection(server):
    bystander = Client(server)
    for messages, code in [
        (["paste " + "a" * 20_000], 1009),
        (["pointer 1 2"], 1007),
        (["open weft.db"], 1007),
    ]:
        client = Client(server)
        client.send(*messages)
        assert client.close_code() == code
    client = Client(server)
    client.frame()
    client.socket.sock.sendall(websocket.ABNF.create_frame("got", 1).format() * 5000)
    assert client.close_code() == 1008
    bystander.send(key("T"))
    assert bystander.frame(lambda state: state["dark"])


def test_pages_are_limited_and_idle_connections_keep_nobody_out(server):
    idle = [socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) for _ in range(300)]
    assert status(server, server.path) == 200
    assert sum(1 for _ in Path(f"/proc/{server.process.pid}/fd").iterdir()) < 100
    assert idle[0].recv(1) == b""
    url = f"ws://127.0.0.1:{server.port}{server.path}"
    pages = [websocket.create_connection(url, PATIENCE_S, http_no_proxy=["*"]) for _ in range(16)]
    assert statuses(server, server.path) == (503, 503)
    pages.pop().close()
    assert Client(server).frame()["state"]["run"] == "job"


def test_only_changes_are_sent_and_nothing_while_idle(server):
    client = Client(server)
    client.frame()
    client.send(key("T"))
    whole = client.frame(lambda state: state["dark"])
    client.send("leave", key("Q"))
    client.socket.settimeout(0.5)
    with pytest.raises(websocket.WebSocketTimeoutException):
        client.receive()
    client.socket.settimeout(PATIENCE_S)
    client.send("pointer 130 20 0 0")  # A button of the toolbar lights up.
    assert client.frame()["bytes"] < whole["bytes"] / 4


def test_a_page_that_falls_behind_gets_the_latest_frame_and_no_backlog(server):
    client, other = Client(server), Client(server)
    client.frame()
    other.frame()
    presses = 12
    for press in range(presses):
        client.send(key("W"))
        other.send(key("T"))  # Its answer shows that the server had time to answer the first too.
        other.frame(lambda state, press=press: state["dark"] == (press % 2 == 0))
    client.socket.ping()
    under_way = 0
    while client.socket.recv_frame().opcode != websocket.ABNF.OPCODE_PONG:
        under_way += 1
    assert 1 <= under_way <= 4
    client.send(*["got"] * under_way)
    assert client.receive()["inputs"] == 2 + presses


def test_flags_and_links_choose_the_first_view(serve):
    first = Client(serve("job", "--what-if", "data_loading=0@2", "--highlight", "path")).frame()
    assert first["state"]["what_if"] == "weft whatif job --scale data_loading=0@2"
    assert (first["state"]["tab"], first["state"]["path"]) == ("What-if", True)
    server = serve("job", "--compare", "stored", "--window", "2ms:5ms")
    first = Client(server).frame()
    assert (first["state"]["compared_with"], first["state"]["span_ns"]) == ("stored", 3_000_000)
    state = Client(server, "window=1000:3000&tab=kernels").frame()["state"]
    assert (state["run"], state["start_ns"], state["span_ns"]) == ("job", 1000, 2000)
    assert state["tab"] == "Kernels"
    for link in ("event=9:0", "event=0:999999", "window=5:1", "rows=3", "collective=9999", "tab=a"):
        message = Client(server, link).frame()["state"]["message"]
        assert f"{link.partition('=')[0]} does not fit" in message


def test_a_large_run_opens_on_its_map_and_a_link_keeps_the_chosen_ranks(serve):
    server = serve("stored", WEFT_EVENTS_IN_MEMORY="1")
    assert Client(server).frame()["state"]["map"]
    chosen = Client(server, "ranks=1-2&window=1000:3000").frame()
    state = Client(server, chosen["link"]).frame()["state"]
    assert (state["map"], state["ranks"], state["span_ns"]) == (False, "1-2", 2000)
    assert "has no rank 9" in Client(server, "ranks=9").frame()["state"]["error"]


def test_a_link_opens_no_other_file(server, folder):
    assert Client(server, "run=stored").frame()["state"]["run"] == "stored"
    errors = set()
    for source in ("job/rank-0.json", "./job", folder / "job", "absent", "-", "1"):
        errors.add(Client(server, f"run={source}").frame()["state"]["error"])
        errors.add(Client(server, f"after={source}").frame()["state"]["message"])
    assert len(errors) == 1
    assert "only the stored runs" in errors.pop()


def test_random_input_changes_no_file_and_opens_no_other_dialog(server, folder):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}

    before = files()
    client = Client(server)
    client.frame()
    dice = random.Random(18)

    def random_input():
        x, y = dice.randrange(1200), dice.choice([20, 130, 527, dice.randrange(760)])
        return dice.choice(
            [
                [f"pointer {x} {y} {dice.choice([1, 1, 2, 4])} 0", f"pointer {x} {y} 0 0"],
                [key(dice.choice("ABCEFOPRWY"), dice.choice([0, 1, 2]))],
                [f"key {dice.choice([1, 10, 10, 11, 12, 13])} 0 0"],
                [key("E", 1), "paste ../written.svg", "key 10 0 0"],
                [f"wheel {dice.randint(-9999, 9999)} {dice.randint(-9999, 9999)} 1"],
            ]
        )

    # Where random input leads depends on when exports end, so each dialog's key comes first.
    escape = "key 11 0 0"
    inputs = [[escape, press] for press in ("key 12 0 0", key("E", 1), key("O", 1), key("B", 1))]
    dialogs = set()
    for step, messages in enumerate(inputs + [random_input() for _ in range(150)]):
        client.send(*messages)
        width = 1201 - step % 2  # A new size always gets a frame.
        client.send(f"size {width} 760 1000")
        while (head := client.receive()).get("width") != width:
            client.send("got")
        client.send("got")
        dialogs.add(head["state"]["dialog"])
    assert dialogs == {"none", "export", "help"}
    assert files() == before
    assert not (folder.parent / "written.svg").exists()


def test_it_needs_no_graphics_library_and_no_fonts(weft, folder, tmp_path):
    program = weft.with_name("weft-serve")
    needed = subprocess.run(["readelf", "-d", program], capture_output=True, text=True).stdout
    assert "libwebsockets" in needed
    assert not any(name in needed for name in ("libGL", "libEGL", "libglfw", "libX"))

    (tmp_path / "bin").mkdir()
    for path in (weft, program):
        shutil.copy(path, tmp_path / "bin")

    def atlas_and_errors(**environment):
        # With no program for the window beside it, a display does not matter.
        server = Served(tmp_path / "bin/weft", folder, "job", DISPLAY=":99", **environment)
        client = Client(server)
        atlas = client.socket.recv()
        client.send("got")
        assert client.frame()["state"]["run"] == "job"
        return atlas, server.close()

    usual, _ = atlas_and_errors()
    no_fonts = {"FONTCONFIG_FILE": str(tmp_path / "absent"), "FONTCONFIG_SYSROOT": str(tmp_path)}
    assert atlas_and_errors(**no_fonts)[0] != usual
    fonts = tmp_path / "share/weft/fonts"
    fonts.mkdir(parents=True)
    for weight in ("regular", "semibold"):
        match = ["fc-match", "--format=%{file}", f"Inter,DejaVu Sans:{weight}"]
        shutil.copy(subprocess.run(match, capture_output=True, text=True).stdout, fonts)
    bundled, errors = atlas_and_errors(FONTCONFIG_FILE=str(tmp_path / "absent"))
    assert bundled == usual
    assert "Fontconfig" not in errors
