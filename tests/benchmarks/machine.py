"""The hardware and software that the figures are from."""

import os
import platform
import re
import shutil
from pathlib import Path

from harness import BUILD, Session, output_of


def field_of(path: Path, name: str) -> str:
    found = re.search(rf"^{name}\s*[:=]\s*(.*)", path.read_text(), re.MULTILINE)
    return found[1].strip('"') if found else ""


def version_of(*command: str) -> str:
    if not shutil.which(command[0]):
        return "absent"
    found = re.search(r"\d+\.\d+(\.\d+)?", output_of(*command))
    return found[0] if found else "unknown"


def describe(session: Session) -> None:
    cpu = Path("/proc/cpuinfo")
    flags = field_of(cpu, "flags").split()
    traits = [name.upper() for name in ("avx2", "avx512f") if name in flags]
    traits += ["virtual"] if "hypervisor" in flags else []
    cores = f"{len(os.sched_getaffinity(0))} cores of {field_of(cpu, 'model name')}"
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    compiler = field_of(BUILD / "CMakeCache.txt", r"CMAKE_CXX_COMPILER:\w+")
    session.fact("Processor", ", ".join([cores, *traits]))
    session.fact("Memory", f"{memory_gib:.0f} GiB")
    session.fact("System", field_of(Path("/etc/os-release"), "PRETTY_NAME"))
    session.fact("Compiler", output_of(compiler, "--version").splitlines()[0])
    session.fact("OpenBLAS", version_of("pkg-config", "--modversion", "openblas"))
    session.fact("Open MPI", version_of("mpirun", "--version"))
    session.fact("nsys", version_of(session.nsys or "nsys", "--version"))
    session.fact("Python", platform.python_version())
