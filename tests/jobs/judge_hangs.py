#!/usr/bin/env python3
"""Holds `weft hang` to the faults that hung_jobs.py plants. It must never name an innocent rank. It
must name the culprit alone wherever the dumps can tell, and else have it among the suspects."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True

import hung_jobs  # noqa: E402

CAUSES = {
    "absent": "never_arrived",
    "dead": "died",
    "op": "other_op",
    "size": "other_size",
    "type": "other_type",
}
# Rare cases: another pipeline stage outvotes the right order; a GPU is stuck in a message that its
# peer has left behind; batches of different sizes wait for a dead rank.
RARE_SEEDS = (30144, 31662, 32146, 10063, 31205, 31330)


def can_tell(job: hung_jobs.Job) -> bool:
    """Whether a majority, or a recorded state, must single out the culprit."""
    assert job.culprit is not None
    call = job.programs[job.culprit][min(job.at, len(job.programs[job.culprit]) - 1)]
    members = len(job.groups[call.group][1])
    if job.fault in ("op", "size", "type"):
        return members > 2
    if job.fault == "gpu":
        return job.back_end == "timed"
    if job.fault in ("skip", "extra", "swap"):
        return job.is_mesh and len(job.programs) > 8 and not any(c.halves for c in job.programs[0])
    return job.fault in ("absent", "dead")


def judge(weft: str, seed: int, most_ranks: int, folder: Path) -> tuple[str, str]:
    job = hung_jobs.random_job(seed, most_ranks)
    hung_jobs.write_dumps(job, seed, folder)
    done = subprocess.run([weft, "hang", folder, "--json"], capture_output=True, check=False)
    said = json.loads(done.stdout or "{}")
    culprits, suspects = said.get("culprit_ranks"), said.get("suspect_ranks", [])
    has_ended = all(len(ran) == len(own) for ran, own in zip(job.finished, job.programs))
    if has_ended:
        outcome = "exact" if done.returncode == 0 and culprits == [] else "WRONG"
    elif done.returncode != 1 or set(culprits) - {job.culprit}:
        outcome = "WRONG"
    elif culprits:
        causes = {fault["cause"] for fault in said["faults"]}
        outcome = "exact" if CAUSES.get(job.fault) in causes | {None} else "WRONG"
    elif job.fault == "dead" and job.back_end == "retiring" and job.culprit >= said["rank_count"]:
        outcome = "unseen"  # Nothing lists the members, and the last rank leaves no gap.
    else:
        outcome = "tie" if job.culprit in suspects and not can_tell(job) else "MISSED"
    if outcome.isupper():
        found = [fault["cause"] for fault in said.get("faults", [])]
        print(
            f"{outcome}: seed {seed}, {len(job.programs)} ranks, {job.back_end}, {job.fault} on "
            f"rank {job.culprit}: {said.get('headline', done.stderr)} {found}"
        )
    return "none" if has_ended else job.fault, outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weft")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=330, help="one in 47 has up to 512 ranks")
    parser.add_argument("--keep", type=Path, help="leave each job's dumps in this folder")
    options = parser.parse_args()
    seeds = [*range(options.first, options.first + options.jobs)]
    if options.first == 0:
        seeds += RARE_SEEDS
    outcomes: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        for seed in seeds:
            with tempfile.TemporaryDirectory(dir=scratch) as own:
                folder = options.keep / str(seed) if options.keep else Path(own)
                folder.mkdir(parents=True, exist_ok=True)
                most_ranks = 512 if seed % 47 == 0 else (6, 12, 24)[seed % 3]
                outcomes[judge(options.weft, seed, most_ranks, folder)] += 1
    for fault in hung_jobs.FAULTS:
        print(
            f"{fault:7}",
            ", ".join(f"{n} {how}" for (kind, how), n in sorted(outcomes.items()) if kind == fault),
        )
    return 1 if any(how.isupper() for _, how in outcomes) else 0


if __name__ == "__main__":
    sys.exit(main())
