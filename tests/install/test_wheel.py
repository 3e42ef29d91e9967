"""The wheel in build/dist, installed into a fresh environment and run in a root folder that has
only Python and the C and C++ runtimes. .ci/run runs this after scripts/wheel."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PYTHON = Path(sys.executable).resolve()
RUNTIMES = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so")
ENTER = """set -e
mount --rbind /dev "$0/dev"
mount --rbind /proc "$0/proc"
mount --bind "$1" "$0$1"
shift
exec chroot "$0" "$@"
"""
UNSHARE = ["unshare", "--map-root-user", "--mount"]


def linked_by(program):
    return re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", program], text=True))


class BareMachine:
    def __init__(self, folder, wheel):
        self.root = folder / "root"
        self.library = sysconfig.get_path("stdlib")
        venv = self.root / "my env"
        subprocess.run([PYTHON, "-m", "venv", "--without-pip", venv], check=True)
        pip = [sys.executable, "-m", "pip", "--python", venv / "bin/python"]
        subprocess.run([*pip, "install", "--quiet", "--no-index", wheel], check=True)
        self.site = next(venv.glob("lib/*/site-packages"))
        needed = [path for program in self.site.glob("weft/bin/*") for path in linked_by(program)]
        runtimes = [path for path in needed if RUNTIMES.match(Path(path).name)]
        for path in [PYTHON, *linked_by(PYTHON), *runtimes]:
            self.inside(path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, self.inside(path))
        for empty in "/dev", "/proc", "/tmp", self.library:
            self.inside(empty).mkdir(parents=True, exist_ok=True)

    def inside(self, path):
        return self.root / Path(path).relative_to("/")

    def words(self, *arguments):
        return [
            *UNSHARE,
            "sh",
            "-c",
            ENTER,
            self.root,
            self.library,
            "/my env/bin/python",
            *arguments,
        ]

    def python(self, *arguments, exit_code=0):
        clean = {"PATH": os.defpath + ":/usr/sbin", "HOME": "/tmp"}
        result = subprocess.run(self.words(*arguments), env=clean, capture_output=True, text=True)
        assert result.returncode == exit_code, result.stdout + result.stderr
        assert "Fontconfig" not in result.stderr
        return result.stdout

    def weft(self, *words, exit_code=0):
        return self.python("/my env/bin/weft", *words, exit_code=exit_code)


@pytest.fixture(scope="module")
def wheel():
    (found,) = ROOT.glob("build/dist/*.whl")
    return found


@pytest.fixture(scope="module")
def machine(wheel, tmp_path_factory):
    if subprocess.run([*UNSHARE, "true"]).returncode != 0:
        pytest.skip("this user cannot make a mount namespace")
    bare = BareMachine(tmp_path_factory.mktemp("wheel"), wheel)
    bare.weft("bench", "all_reduce", "--ranks", "2", "-e", "1K", "--name", "bench")
    return bare


def test_it_is_a_manylinux_wheel_without_gpu_libraries(wheel):
    assert "manylinux" in wheel.name
    names = zipfile.ZipFile(wheel).namelist()
    assert {"weft/py.typed", "weft/_analysis.pyi", "weft/torch/profiler.py"} <= set(names)
    assert [name for name in names if re.search(r"/lib(cu|nccl|nv|mpi|GL|EGL)", name)] == []


def test_the_command_and_the_module_give_one_report(machine):
    report = json.loads(machine.weft("report", "bench", "--json"))
    assert len(report["ranks"]) == 2
    script = "import json, weft, weft._collectives; print(json.dumps(weft.open('bench').report()))"
    assert json.loads(machine.python("-c", script)) == report


def test_the_command_keeps_its_exit_codes(machine):
    machine.weft("report", "absent", exit_code=2)
    machine.inside("/job.log").write_text(
        "[rank1]:[E ProcessGroupNCCL.cpp:616] [Rank 1] Watchdog caught collective operation "
        "timeout: WorkNCCL(SeqNum=7, OpType=ALLREDUCE, NumelIn=8, NumelOut=8, Timeout(ms)=600000) "
        "ran for 600012 milliseconds before timing out.\n"
    )
    assert "culprit_ranks" in json.loads(machine.weft("hang", "job.log", "--json", exit_code=1))


def test_it_records_a_program(machine):
    script = """
import datetime, weft._collectives
class Store(dict):
    set = dict.__setitem__
alone = weft._collectives.Communicator(Store(), "0", 0, [0], "shm", -1, datetime.timedelta(1), 0)
alone.barrier()
alone.record().synchronize()
"""
    machine.weft("record", "--name", "recorded", "--", "/my env/bin/python", "-c", script)
    assert "barrier" in machine.weft("query", "SELECT name FROM events WHERE run_id > 1")


def test_pictures_are_drawn_with_its_own_fonts(machine):
    machine.weft("export", "bench", "-o", "command.png")
    machine.python("-c", "import weft; weft.open('bench').export('module.png')")
    fonts = machine.site / "weft/share/weft/fonts"
    font = next(fonts.glob("*Regular*"), None) or fonts / "DejaVuSans.ttf"
    hidden = font.rename(machine.root / font.name)
    try:
        machine.weft("export", "bench", "-o", "other.png")
    finally:
        hidden.rename(font)
    command, module, other = (
        machine.inside(f"/{name}.png").read_bytes() for name in ("command", "module", "other")
    )
    assert command == module != other


def test_it_serves_the_viewer(machine):
    script = """
import socket, urllib.parse, weft
url = urllib.parse.urlsplit(weft.open('bench').view().url)
server = socket.socket()
server.connect((url.hostname.encode(), url.port))
server.sendall(f'GET /?{url.query} HTTP/1.0\\r\\nHost: {url.netloc}\\r\\n\\r\\n'.encode())
print(server.makefile('rb').read())
"""
    assert "<canvas" in machine.python("-c", script)


def test_gpu_libraries_are_found_in_nvidias_wheels(machine):
    """As in PyTorch's environment. The stand-in states its version, which is all that is asked."""
    assert "2.99.1" not in machine.weft("doctor")
    folder = machine.site / "nvidia/nccl/lib"
    folder.mkdir(parents=True)
    source = "int ncclGetVersion(int* version) { *version = 29901; return 0; }"
    compiler = ["cc", "-shared", "-xc", "-", "-o", folder / "libnccl.so.2"]
    subprocess.run(compiler, input=source, text=True, check=True)
    assert "2.99.1" in machine.weft("doctor")
