"""A job of many ranks, with more events than fit in memory.

Its files repeat the ranks of a simulated DDP job, one of which has a slow GPU. So the right answer
is known: that rank is the straggler, and the simulator's rerun gives the gain.
"""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT, WEFT, Cost, Failed, Session, cost_of, output_of

SIMULATE = [sys.executable, ROOT / "tests/jobs/simulate.py", "run", "slow-gpu"]
SIZE = ["--layers", 96, "--steps", 21]  # About 200,000 events a rank
SIMULATED_RANKS = 4
SIMULATED_STRAGGLER = 1
EVENTS_KEY = '"traceEvents"'
LISTED_RANKS = 30  # Kineto cuts a group's list there.


def zstd(text: str) -> bytes:
    packed = subprocess.run(["zstd", "-1"], input=text.encode(), capture_output=True, check=True)
    return packed.stdout


def write_job(simulated: Path, folder: Path, ranks: int, straggler: int) -> None:
    """A file is a frame with its own header, and then one with a simulated rank's events."""
    listed = ", ".join(map(str, [*range(LISTED_RANKS - 1), "...", ranks - 1]))
    headers, bodies = [], []
    for rank in range(SIMULATED_RANKS):
        header, _, body = (simulated / f"rank-{rank}.json").read_text().partition(EVENTS_KEY)
        body = body.replace(f'"Group size": {SIMULATED_RANKS}', f'"Group size": {ranks}')
        bodies.append(zstd(body.replace(f'"{list(range(SIMULATED_RANKS))}"', f'"[{listed}]"')))
        headers.append(json.loads(header.rstrip(", ") + "}"))
    healthy = [rank for rank in range(SIMULATED_RANKS) if rank != SIMULATED_STRAGGLER]
    folder.mkdir()
    for rank in range(ranks):
        like = SIMULATED_STRAGGLER if rank == straggler else healthy[rank % len(healthy)]
        info = headers[like]["distributedInfo"]
        info.update(rank=rank, world_size=ranks)
        info["pg_config"][0].update(pg_size=ranks, ranks=list(range(ranks)))
        own = zstd(f"{json.dumps(headers[like])[:-1]}, {EVENTS_KEY}")
        (folder / f"rank-{rank}.json.zst").write_bytes(own + bodies[like])


def add_row(session: Session, case: str, cost: Cost) -> None:
    times = [f"{seconds:.1f} s" for seconds in (cost.seconds, cost.cpu_seconds)]
    session.row(case, *times, f"{cost.peak_bytes / 1e6:,.0f} MB")


@dataclass
class Job:
    imported: Cost
    reported: Cost
    viewed: dict[str, float]


def measure(session: Session, simulated: Path, ranks: int, true_gain_ns: int) -> Job:
    folder, straggler = session.scratch / f"job-{ranks}", ranks // 2 + 5
    # In a process of its own: a child's peak memory starts from that of this one.
    output_of(sys.executable, __file__, simulated, folder, ranks, straggler)
    store = ["--db", session.scratch / f"{ranks}.db"]
    imported = cost_of(WEFT, "import", folder, "--json", *store)
    shutil.rmtree(folder)
    case = f"{ranks:,} ranks, {json.loads(imported.output)['event_count'] / 1e6:.0f} million events"
    add_row(session, f"{case}: `weft import`", imported)
    # Any option makes it analyse the events again.
    reported = cost_of(WEFT, "report", folder.name, "--all", "--json", *store)
    add_row(session, f"{case}: `weft report --all`", reported)
    first = json.loads(reported.output)["findings"][0]
    if first["ranks"] != [straggler] or abs(first["gain_ns"] / true_gain_ns - 1) > 0.15:
        raise Failed(f"Rank {straggler} costs {true_gain_ns} ns, but the report says: {first}")
    saved = cost_of(WEFT, "report", folder.name, *store)
    add_row(session, f"{case}: `weft report`", saved)
    viewed = json.loads(output_of(WEFT, "view", folder.name, "--frame-stats", *store))
    return Job(imported, reported, viewed)


def run(session: Session) -> None:
    simulated = session.scratch / "simulated"
    slow = json.loads(output_of(*SIMULATE, *SIZE, "--out", simulated))["step_ns"]
    fixed = json.loads(output_of(*SIMULATE, *SIZE, "--fix"))["step_ns"]
    session.table("Case", "Time", "CPU time", "Peak memory")
    small, large = (measure(session, simulated, ranks, slow - fixed) for ranks in (128, 1024))
    for name, cost in {
        "`weft import`": large.imported,
        "`weft report --all`": large.reported,
    }.items():
        cores = cost.cpu_seconds / cost.seconds
        session.fact(name, f"{cost.seconds:.0f} s on {cores:.1f} cores")
        session.figure("Its peak memory", cost.peak_bytes / 1e9, "under", 2, " GB")
    growth = large.imported.seconds / small.imported.seconds
    session.figure("Import time / that of an eighth of the ranks", growth, "at most", 10)
    session.figure("The viewer opens its map in", large.viewed["open_ms"] / 1e3, "under", 2, " s")
    session.figure(
        "The map's 99th-percentile frame", large.viewed["frame_ms_p99"], "under", 4, " ms"
    )


if __name__ == "__main__":
    write_job(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))
