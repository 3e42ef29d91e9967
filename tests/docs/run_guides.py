#!/usr/bin/env python3
"""Follows the manual as a reader would: runs the `$` lines of each `console` block in an empty
folder, after saving the blocks that have a title. A command must exit with 0, or as its comment
"# exits with N" says, and print the first line that the page shows, whatever its numbers are. The
later lines depend on the machine's load. Usage: run_guides.py BUILD [PAGE...]"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True

from manual import PAGES, ROOT, blocks  # noqa: E402

SKIPPED = 77  # For ctest.
LONGEST_COMMAND_S = 300
COMMAND_AND_OUTPUT = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def pytorch_folders(build: Path) -> list[Path]:
    """Where scripts/setup puts PyTorch's programs, unless WEFT_TORCH_PYTHON names another."""
    if python := os.environ.get("WEFT_TORCH_PYTHON"):
        return [Path(python).parent]
    return sorted(build.glob("torch-*/bin"))[:1]


def environment(build: Path) -> dict[str, str]:
    """As if the build were installed under a standard prefix."""
    added = {
        "PATH": [build / "bin", *pytorch_folders(build)],
        "PYTHONPATH": [build / "python"],
        "CPATH": [ROOT / "core/include", ROOT / "kernels/include"],
        "LIBRARY_PATH": [build / "lib"],
        "LD_LIBRARY_PATH": [build / "lib"],
    }
    variables = {key: value for key, value in os.environ.items() if key != "WEFT_DB"}
    for key, folders in added.items():
        variables[key] = os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(key)]))
    # torchrun then takes a free port, as other tests may be using its default one.
    variables["PET_STANDALONE"] = "1"
    # CI runs as root, and may have fewer cores than a guide has ranks.
    variables["OMPI_ALLOW_RUN_AS_ROOT"] = variables["OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"] = "1"
    variables["OMPI_MCA_rmaps_base_oversubscribe"] = "1"
    return variables


def without_numbers(line: str) -> str:
    return re.sub(r"[-+]?\d[\d,.]*( (ns|us|ms|s)\b)?", "N", " ".join(line.split()))


def problem_with(command: str, shown: str, folder: Path, variables: dict[str, str]) -> str:
    # Unlike Python's timeout, this one also ends the command's children.
    deadline = ["timeout", "--kill-after=10", str(LONGEST_COMMAND_S)]
    result = subprocess.run(
        [*deadline, "bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    code = re.search(r"# exits with (\d+)", command)
    if result.returncode != (int(code[1]) if code else 0):
        return f"It exited with {result.returncode}:\n{result.stdout}"
    first = next((line for line in shown.splitlines() if line != "..."), "")
    if first and without_numbers(first) not in map(without_numbers, result.stdout.splitlines()):
        return f"It did not print `{first}`, but:\n{result.stdout}"
    return ""


def follow(page: Path, folder: Path, variables: dict[str, str], captured: set[str]) -> bool:
    for block in blocks(page):
        if block.file:
            (folder / block.file).write_text(block.text)
        if block.language != "console":
            continue
        for command, shown in COMMAND_AND_OUTPUT.findall(block.text):
            if command in captured:
                continue
            start = time.monotonic()
            problem = problem_with(command, shown, folder, variables)
            print(f"{page.name}: {command} ({time.monotonic() - start:.1f} s)", flush=True)
            if problem:
                print(f"FAILED. {problem}")
                return False
            if " traces/" in command and command.startswith("torchrun") and not shown:
                captured.add(command)
    return True


def main() -> int:
    variables = environment(Path(sys.argv[1]).resolve())
    if not shutil.which("torchrun", path=variables["PATH"]):
        print("Skipped: the guides need PyTorch, which `scripts/setup --tests` installs.")
        return SKIPPED
    passed = True
    captured: set[str] = set()
    with tempfile.TemporaryDirectory() as scratch:
        variables["XDG_CONFIG_HOME"] = variables["XDG_CACHE_HOME"] = scratch
        # Several guides start with the same capture, which is slow, so they share its traces.
        traces = Path(scratch, "traces")
        traces.mkdir()
        for page in [Path(name) for name in sys.argv[2:]] or PAGES:
            folder = Path(scratch, page.stem)
            folder.mkdir()
            (folder / "examples").symlink_to(ROOT / "examples")
            (folder / "traces").symlink_to(traces)
            passed &= follow(page, folder, variables, captured)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
