"""weft on large Kineto traces, beside Python's json.load and Holistic Trace Analysis.

Larger files repeat the trace's events in the same time span, which leaves the overlap as it is:
each is checked against that.
"""

import gzip
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import BUILD, ROOT, WEFT, Cost, Failed, Session, Skipped, cost_of, output_of

SAMPLES = ROOT.parent / "shared"
HTA_FOLDER = BUILD / "hta"
JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"
HTA = """import sys
sys.path.insert(0, sys.argv[2])
from hta.trace_analysis import TraceAnalysis
print(TraceAnalysis(trace_dir=sys.argv[1]).get_comm_comp_overlap(visualize=False))"""


@dataclass
class Reading:
    imported: Cost
    reported: Cost
    ranks: list[Any]

    @property
    def seconds(self) -> float:
        return self.imported.seconds + self.reported.seconds


def median(costs: list[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


def add_row(session: Session, case: str, cost: Cost) -> None:
    times = [f"{seconds:.2f} s" for seconds in (cost.seconds, cost.cpu_seconds)]
    session.row(case, *times, f"{cost.peak_bytes / 1e6:,.0f} MB")


def tile_sample(session: Session) -> Path:
    sample = next((SAMPLES / "traces/ddp-collective-args").glob("*.json*"), None)
    if sample is None:
        raise Skipped("name a trace of about 200 MB with `--trace`")
    trace = session.scratch / "sample.json"
    output_of(sys.executable, SAMPLES / "tools/tile.py", sample, trace, "--mb", 200)
    return trace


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


def read(session: Session, case: str, source: Path, rounds: int) -> Reading:
    """Imports the source into a new store, and reports on it from there."""
    imports, reports = [], []
    for _ in range(rounds):
        session.store.unlink(missing_ok=True)
        imports.append(cost_of(WEFT, "import", source, "--name", "run", "--db", session.store))
        reports.append(cost_of(WEFT, "report", "run", "--json", "--db", session.store))
    add_row(session, f"{case}: `weft import`", median(imports))
    add_row(session, f"{case}: `weft report` from the store", median(reports))
    return Reading(median(imports), median(reports), json.loads(reports[0].output)["ranks"])


def timed(session: Session, case: str, *words: object) -> Cost:
    cost = median([cost_of(WEFT, *words, "--json", "--db", session.store) for _ in range(5)])
    add_row(session, case, cost)
    return cost


def store_beside_file(session: Session, trace: Path, base: Reading) -> None:
    from_file = timed(session, "`weft report` from the file", "report", trace)
    analysed = timed(session, "`weft report --all` from the store", "report", "run", "--all")
    for name, cost in {"`weft import`": base.imported, "`weft report FILE`": from_file}.items():
        session.fact(name, f"{cost.seconds:.2f} s, {cost.peak_bytes / 1e6:.0f} MB")
    name = "Speed-up of a report from the store over one from the file"
    session.figure(name, from_file.seconds / base.reported.seconds, "at least", 10, "x")
    session.fact("The same with options", f"{from_file.seconds / analysed.seconds:.3g}x")


def beside_peers(session: Session, trace: Path, base: Reading) -> None:
    loaded = median([cost_of(sys.executable, "-c", JSON_LOAD, trace) for _ in range(3)])
    add_row(session, "Python's `json.load`", loaded)
    speed_up = loaded.seconds / base.seconds
    session.figure("Speed-up of import and report over `json.load`", speed_up, "at least", 4, "x")
    name = "Speed-up of import and report over HTA"
    if HTA_FOLDER.exists():
        (session.scratch / "hta").mkdir()
        (session.scratch / "hta/rank0.json").symlink_to(trace.resolve())
        peer = cost_of(sys.executable, "-c", HTA, session.scratch / "hta", HTA_FOLDER)
        add_row(session, "HTA: load and overlap", peer)
        session.figure(name, peer.seconds / base.seconds, "at least", 100, "x")
        alone = timed(session, "`weft report FILE --table ranks`", "report", trace, "--table=ranks")
        name = "Speed-up of the overlap figures alone over HTA"
        session.figure(name, peer.seconds / alone.seconds, "at least", 100, "x")
    else:
        session.not_measured(name, "run `scripts/setup --peers`")
    packed = session.scratch / "trace.gz"
    with trace.open("rb") as source, gzip.open(packed, "wb", compresslevel=6) as out:
        shutil.copyfileobj(source, out)
    share = session.store.stat().st_size / packed.stat().st_size
    session.figure("The store's size / the gzipped trace's", share, "under", 1)


def read_repeated(session: Session, trace: Path, times: int, base: Reading) -> Reading:
    large = session.scratch / "large.json"
    repeat_events(trace, large, times)
    reading = read(session, f"{large.stat().st_size / 1e9:.1f} GB", large, 1)
    large.unlink()
    found, one = reading.ranks[0], base.ranks[0]
    expected = (times * one["device_events"], one["overlapped_ns"])
    if (found["device_events"], found["overlapped_ns"]) != expected:
        raise Failed(f"The figures of {times} copies are wrong.")
    return reading


def run(session: Session) -> None:
    trace = session.trace or tile_sample(session)
    size = trace.stat().st_size
    session.table("Case", "Time", "CPU time", "Peak memory")
    base = read(session, f"{size / 1e6:.0f} MB", trace, 5)
    store_beside_file(session, trace, base)
    beside_peers(session, trace, base)
    tenfold = read_repeated(session, trace, 10, base)
    growth = tenfold.seconds / base.seconds
    session.figure("Growth in time at ten times the size", growth, "at most", 12, "x")
    share = max(tenfold.imported.peak_bytes, tenfold.reported.peak_bytes) / (10 * size)
    session.figure("Peak memory / the file, at ten times the size", share, "under", 0.25)
    read_repeated(session, trace, (4 << 30) // size + 1, base)
