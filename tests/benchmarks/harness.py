"""What the benchmarks share: running programs, and collecting tables and figures."""

import json
import operator
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
WEFT = BUILD / "bin/weft"
TORCH_PYTHON = Path(os.environ.get("WEFT_TORCH_PYTHON", BUILD / "torch-2.13/bin/python"))
FUSED_OPS = ["all_gather_matmul", "matmul_reduce_scatter"]
RELATIONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Failed(Exception):
    """A program failed, or gave a wrong result."""


class Skipped(Exception):
    """This machine lacks something. The message names the cure."""


@dataclass
class Session:
    """One benchmark's surroundings and results. Its tables are lists of Markdown rows."""

    scratch: Path
    trace: Path | None
    nsys: str | None
    tables: list[list[str]] = field(default_factory=list)
    figures: list[list[str]] = field(default_factory=list)
    wrong_results: list[str] = field(default_factory=list)  # They fail it, but its figures count.

    @property
    def store(self) -> Path:
        return self.scratch / "weft.db"

    def weft(self, *words: object) -> Any:
        return json.loads(output_of(WEFT, *words, "--json", "--db", self.store))

    def table(self, *headings: str) -> None:
        self.tables.append([markdown_row(*headings), "|---" * len(headings) + "|"])

    def row(self, *cells: object) -> None:
        self.tables[-1].append(markdown_row(*cells))

    def figure(self, name: str, value: float, relation: str, bound: float, unit: str = "") -> None:
        verdict = "yes" if RELATIONS[relation](value, bound) else "**no**"
        self.figures.append([name, f"{value:.3g}{unit}", f"{relation} {bound:g}{unit}", verdict])

    def fact(self, name: str, text: str) -> None:
        """A figure that has no target."""
        self.figures.append([name, text, "", ""])

    def not_measured(self, name: str, reason: str) -> None:
        self.fact(name, f"not run: {reason}")


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: str


def markdown_row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def cost_of(*command: object) -> Cost:
    """A child's peak memory starts from that of this process, which must therefore stay small."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(words, stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            raise Failed(f"{' '.join(words)} failed:\n{errors.read()}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, out.read())


def output_of(*command: object) -> str:
    return cost_of(*command).output


def test_program(name: str) -> Path:
    program = BUILD / "tests" / name
    if not program.exists():
        raise Skipped(f"this build has no {name}; it may need MPI")
    return program
