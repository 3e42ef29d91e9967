"""`weft hang` on large jobs beside torchfrtrace, on random jobs, and on real gloo jobs."""

import itertools
import json
import pickle
import random
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import ROOT, TORCH_PYTHON, WEFT, Cost, Failed, Session, cost_of, output_of

sys.path.insert(0, str(ROOT / "tests/jobs"))

import hung_jobs  # noqa: E402

ENTRIES = 2000
LARGE_RANKS = 4096
# torchfrtrace holds every dump as Python objects, at about 10 MB a rank.
SHARED_RANKS = 256
TP = 8
CULPRIT = 77
STACK_DEPTH = 12
RANDOM_JOBS = 5000
REAL_FAULTS = {"none": 0, "absent": 3, "dead": 5, "skip": 1, "extra": 2, "op": 4}


def write_job(ranks: int, folder: Path) -> None:
    """A mesh whose rings have wrapped, and in which one rank never arrives."""
    job = hung_jobs.mesh_job(random.Random(1), TP, ranks // TP, 1, 1, is_async=False)
    steps = [own[:-1] for own in job.programs]
    job.programs = [step * 9 for step in steps]
    job.fault, job.culprit, job.at = "absent", CULPRIT, len(job.programs[0]) - 20
    hung_jobs.run(job)
    # Simulating the healthy steps before those would take minutes, and every rank finishes them.
    earlier = ENTRIES // len(steps[0]) * len(steps[0])
    job.programs = [step * (earlier // len(step) + 9) for step in steps]
    job.at += earlier
    job.posted = [earlier + posted for posted in job.posted]
    callers = [
        {"name": f"caller_{depth}", "filename": "/home/user/project/train.py", "line": depth}
        for depth in range(STACK_DEPTH - 2)
    ]
    folder.mkdir()
    # Ranks that got equally far differ only in groups.
    dumps: dict[tuple[int, int], hung_jobs.Record] = {}
    for rank in range(ranks):
        finished = earlier + len(job.finished[rank])
        if (job.posted[rank], finished) not in dumps:
            job.finished[rank] = set(range(finished))
            dumps[job.posted[rank], finished] = hung_jobs.dump_of(job, rank, 0, ENTRIES)
            for entry in dumps[job.posted[rank], finished]["entries"]:
                entry["frames"] = entry["frames"] + callers
        dump = dumps[job.posted[rank], finished]
        dump["pg_config"] = hung_jobs.config_of(job, rank)
        names = [(group["name"], group["desc"]) for group in dump["pg_config"].values()]
        for entry in dump["entries"]:
            entry["process_group"] = (*names[entry["pg_id"]],)
        (folder / f"trace_{rank}").write_bytes(pickle.dumps(dump, 2))


def diagnose(folder: Path) -> tuple[Cost, list[int]]:
    cost = cost_of("sh", "-c", '"$@"; [ $? -le 1 ]', "sh", WEFT, "hang", folder, "--json")
    return cost, json.loads(cost.output)["culprit_ranks"]


def measure(session: Session, ranks: int, peer: str | None) -> tuple[Cost, Cost | None]:
    folder = session.scratch / str(ranks)
    output_of(sys.executable, "-B", __file__, ranks, folder)
    size = f"{sum(file.stat().st_size for file in folder.iterdir()) / 1e6:,.0f} MB"
    ours, culprits = diagnose(folder)
    if culprits != [CULPRIT]:
        raise Failed(f"weft hang named ranks {culprits}, and not {CULPRIT}.")
    theirs = cost_of(peer, "--prefix", "trace_", folder) if peer else None
    for name, cost in (("`weft hang`", ours), ("`torchfrtrace`", theirs)):
        if cost:
            times = (f"{cost.seconds:.2f} s", f"{cost.cpu_seconds:.2f} s")
            session.row(f"{ranks:,}", size, name, *times, f"{cost.peak_bytes / 1e6:,.0f} MB")
    shutil.rmtree(folder)
    return ours, theirs


def judge_real_jobs(session: Session) -> None:
    def is_wrong(fault: str, flags: tuple[str, ...]) -> bool:
        folder, rank = session.scratch / f"{fault}{len(flags)}", REAL_FAULTS[fault]
        script = ROOT / "examples/pytorch_hang.py"
        output_of(TORCH_PYTHON, "-B", script, folder, "--fault", fault, "--rank", rank, *flags)
        return diagnose(folder)[1] != ([] if fault == "none" else [rank])

    cases = list(itertools.product(REAL_FAULTS, [(), ("--after-timeout",)]))
    with ThreadPoolExecutor(2) as pool:  # They mostly sleep.
        wrong = sum(pool.map(is_wrong, *zip(*cases)))
    name = f"Real gloo jobs without exactly the right rank, of {len(cases)}"
    session.figure(name, wrong, "at most", 0)


def judge_random_jobs(session: Session) -> None:
    """The judge fails if an innocent rank is named, or a guilty one is not even a suspect."""
    session.table("Planted fault", "Outcomes")
    judge = [str(ROOT / "tests/jobs/judge_hangs.py"), str(WEFT), "--first", "100000", "--jobs"]
    done = subprocess.run([*judge, str(RANDOM_JOBS)], capture_output=True, text=True)
    if done.stderr:
        raise Failed(done.stderr)
    lines = done.stdout.splitlines()
    rows = lines[-len(hung_jobs.FAULTS) :]
    session.wrong_results += lines[: -len(rows)]
    for line in rows:
        session.row(*line.split(maxsplit=1))

    def count(outcome: str) -> int:
        return sum(map(int, re.findall(rf"([0-9]+) {outcome}", " ".join(rows))))

    for name, outcome in (
        (f"Random jobs with exactly the right answer, of {RANDOM_JOBS:,}", "exact"),
        ("Those called a tie, with the rank at fault among the suspects", "tie"),
        ("Those whose last rank died, and no dump lists it", "unseen"),
        ("Those called a tie that should not be, or without that rank", "MISSED"),
    ):
        session.fact(name, f"{count(outcome):,}")
    session.figure("Those with a wrong answer", count("WRONG"), "at most", 0)


def run(session: Session) -> None:
    peer = shutil.which("torchfrtrace", path=TORCH_PYTHON.parent)
    session.table("Ranks", "Dumps", "Program", "Time", "CPU time", "Peak memory")
    ours, theirs = measure(session, SHARED_RANKS, peer)
    name = f"`torchfrtrace`'s time / `weft hang`'s, at {SHARED_RANKS} ranks"
    if theirs:
        session.figure(name, theirs.seconds / ours.seconds, "at least", 20)
        judge_real_jobs(session)
    else:
        session.not_measured(name, "it needs PyTorch from scripts/setup --tests")
    large, _ = measure(session, LARGE_RANKS, None)
    name = f"Memory to diagnose {LARGE_RANKS:,} ranks of {ENTRIES:,} calls"
    session.figure(name, large.peak_bytes / 1e9, "under", 1, " GB")
    session.fact("Time to diagnose them", f"{large.seconds:.2g} s")
    judge_random_jobs(session)


if __name__ == "__main__":  # A process of its own, so that the measuring one stays small.
    write_job(int(sys.argv[1]), Path(sys.argv[2]))
