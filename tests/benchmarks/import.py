#!/usr/bin/env python3
"""Times weft on large Kineto traces, beside Python's json.load and Holistic Trace Analysis, and
prints Markdown tables. Run it on an idle machine. Larger files are made from TRACE by repeating its
events in the same time span, which leaves the overlap as it is: each is checked against that."""

import argparse
import gzip
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"
HTA = """import sys
from hta.trace_analysis import TraceAnalysis
print(TraceAnalysis(trace_dir=sys.argv[1]).get_comm_comp_overlap(visualize=False))"""


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: bytes


def measure(*command: object) -> Cost:
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen([str(word) for word in command], stdout=out, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed:\n{errors.read().decode()}")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, out.read())


def median(costs: list[Cost]) -> Cost:
    middle = statistics.median_low(cost.seconds for cost in costs)
    return next(cost for cost in costs if cost.seconds == middle)


def show(case: str, cost: Cost) -> None:
    times = f"{cost.seconds:.2f} s | {cost.cpu_seconds:.2f} s"
    print(f"| {case} | {times} | {cost.peak_bytes / 1e6:,.0f} MB |", flush=True)


def repeat_events(trace: Path, copy: Path, times: int) -> None:
    """In small steps: a child's peak memory starts from that of this process."""
    with trace.open("rb") as source, copy.open("wb") as out:
        head = source.read(1 << 20)
        first = head.index(b"[", head.index(b'"traceEvents"')) + 1
        tail_start = source.seek(-4096, os.SEEK_END)
        tail = source.read()
        last = tail.rindex(b"]")
        out.write(head[:first])
        for index in range(times):
            out.write(b"," if index else b"")
            source.seek(first)
            while block := source.read(min(1 << 20, tail_start + last - source.tell())):
                out.write(block)
        out.write(tail[last:])


def write_ranks(trace: Path, folder: Path, ranks: int, events: int) -> None:
    """Each rank gets the same events, spread evenly over the first 8 MB of the trace."""
    with trace.open() as source:
        lines = [line.rstrip(",\n") for line in source.readlines(8_000_000) if '"ph"' in line]
    body = ",\n".join(lines[:: max(1, len(lines) // events)])
    folder.mkdir(parents=True)
    for rank in range(ranks):
        info = json.dumps({"backend": "nccl", "rank": rank, "world_size": ranks})
        text = f'{{"distributedInfo": {info}, "traceEvents": [\n{body}\n]}}\n'
        (folder / f"rank{rank}.json").write_text(text)


class Bench:
    def __init__(self, options: argparse.Namespace, scratch: Path) -> None:
        self.options = options
        self.scratch = scratch
        self.store = scratch / "weft.db"
        self.targets: list[str] = []

    def target(self, what: str, figure: float, bound: str) -> None:
        limit = float(re.sub(r"[^0-9.]", "", bound))
        met = figure >= limit if bound.startswith("at least") else figure <= limit
        self.targets.append(f"| {what} | {figure:.3g} | {bound} | {'yes' if met else '**no**'} |")

    def weft(self, case: str, source: Path, rounds: int) -> tuple[Cost, Cost, list[Any]]:
        """The import, the report from the store, and that report's ranks."""
        imports, reports = [], []
        for _ in range(rounds):
            for file in self.scratch.glob("weft.db*"):
                file.unlink()
            weft, store = self.options.weft, ("--db", self.store)
            imports.append(measure(weft, "import", source, "--name", "run", *store))
            reports.append(measure(weft, "report", "run", "--json", *store))
        show(f"{case}: `weft import`", median(imports))
        show(f"{case}: `weft report` from the store", median(reports))
        return median(imports), median(reports), json.loads(reports[0].output)["ranks"]

    def beside_peers(self, trace: Path, imported: Cost, reported: Cost) -> None:
        seconds = imported.seconds + reported.seconds
        rounds = range(min(3, self.options.rounds))
        loaded = median([measure(sys.executable, "-c", JSON_LOAD, trace) for _ in rounds])
        show("Python's `json.load`", loaded)
        self.target("`json.load` / (import + report)", loaded.seconds / seconds, "at least 4")
        if self.options.hta_python:
            (self.scratch / "hta").mkdir()
            (self.scratch / "hta/rank0.json").symlink_to(trace.resolve())
            peer = measure(self.options.hta_python, "-c", HTA, self.scratch / "hta")
            show("HTA: load and overlap", peer)
            self.target("HTA / (import + report)", peer.seconds / seconds, "at least 50")
        self.target("Import / report", imported.seconds / reported.seconds, "at least 5")
        packed = self.scratch / "trace.gz"
        with trace.open("rb") as source, gzip.open(packed, "wb", compresslevel=6) as out:
            shutil.copyfileobj(source, out)
        self.target("Store / gzip", self.store.stat().st_size / packed.stat().st_size, "at most 1")

    def larger(self, times: int, expected: Any) -> tuple[float, float]:
        """The time, and the peak memory as a share of the file."""
        trace = self.scratch / "large.json"
        repeat_events(self.options.trace, trace, times)
        size = trace.stat().st_size
        imported, reported, ranks = self.weft(f"{size / 1e9:.1f} GB", trace, 1)
        trace.unlink()
        if (ranks[0]["device_events"], ranks[0]["overlapped_ns"]) != (
            times * expected["device_events"],
            expected["overlapped_ns"],
        ):
            sys.exit(f"The figures of {times} copies are wrong.")
        peak = max(imported.peak_bytes, reported.peak_bytes)
        return imported.seconds + reported.seconds, peak / size

    def many_ranks(self) -> None:
        folder = self.options.ranks_folder or self.scratch / "ranks"
        if not folder.exists():
            write_ranks(self.options.trace, folder, 1024, 2000)
        size = sum(file.stat().st_size for file in folder.iterdir())
        imported, reported, ranks = self.weft(f"1,024 ranks, {size / 1e6:.0f} MB", folder, 1)
        ratio = imported.seconds / reported.seconds
        self.target("Import / report, for 1,024 ranks", ratio, "at least 1")
        if [rank["rank"] for rank in ranks] != list(range(1024)):
            sys.exit("Ranks are missing.")

    def run(self) -> None:
        trace, parts = self.options.trace, self.options.parts
        size = trace.stat().st_size
        print("| Case | Time | CPU time | Peak memory |\n|---|---|---|---|")
        imported, reported, ranks = self.weft(f"{size / 1e6:.0f} MB", trace, self.options.rounds)
        if "peers" in parts:
            self.beside_peers(trace, imported, reported)
        if "tenfold" in parts:
            seconds, share = self.larger(10, ranks[0])
            growth = seconds / (imported.seconds + reported.seconds)
            self.target("Time at ten times the size / time", growth, "at most 12")
            self.target("Peak memory / file, at ten times the size", share, "at most 0.25")
        if "4gib" in parts:
            self.larger((4 << 30) // size + 1, ranks[0])
        if "ranks" in parts:
            self.many_ranks()
        print("\n| Ratio | Measured | Target | Met |\n|---|---|---|---|", *self.targets, sep="\n")


def main() -> None:
    parts = ["peers", "tenfold", "4gib", "ranks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", type=Path, help="about 200 MB, an event a line, events last")
    parser.add_argument("--weft", type=Path, default=ROOT / "build/bin/weft")
    parser.add_argument("--hta-python", help="a Python that has HolisticTraceAnalysis")
    parser.add_argument("--ranks-folder", type=Path, help="keeps the 1,024 ranks for next time")
    parser.add_argument("--parts", nargs="*", choices=parts, default=parts)
    parser.add_argument("--rounds", type=int, default=5)
    with tempfile.TemporaryDirectory() as scratch:
        Bench(parser.parse_args(), Path(scratch)).run()


if __name__ == "__main__":
    main()
