"""same_work.py RUN TRACE fails unless a stored run and torch.profiler's trace of the same steps
have the same GPU work. The trace is read here, so that weft is not its own reference."""

import csv
import json
import subprocess
import sys
from collections import Counter

CATEGORIES = ("kernel", "gpu_memcpy", "gpu_memset")
# They are two runs of the job, and a GPU's clock moves with its temperature.
TIME_TOLERANCE = 0.10

Work = list[tuple[str, float]]  # Names and microseconds.


def work_of_run(run: str) -> Work:
    query = f"""select name, duration_ns from events where category in {CATEGORIES}
        and run_id = (select id from runs where name = '{run}')"""
    table = subprocess.check_output(["weft", "query", query, "--csv"], text=True)
    rows = csv.DictReader(table.splitlines())
    return [(row["name"], int(row["duration_ns"]) / 1000) for row in rows]


def work_of_trace(path: str) -> Work:
    with open(path, encoding="utf-8") as file:
        events = json.load(file)["traceEvents"]
    return [(event["name"], event["dur"]) for event in events if event.get("cat") in CATEGORIES]


def main() -> None:
    ours, theirs = work_of_run(sys.argv[1]), work_of_trace(sys.argv[2])
    if not theirs:
        sys.exit("torch.profiler saw no GPU work")
    our_counts, their_counts = (Counter(name for name, _ in work) for work in (ours, theirs))
    differing = [
        name for name in our_counts | their_counts if our_counts[name] != their_counts[name]
    ]
    for name in differing:
        print(f"weft has {our_counts[name]}, and torch.profiler {their_counts[name]}, of {name}")
    if differing:
        sys.exit(1)
    ratio = sum(us for _, us in ours) / sum(us for _, us in theirs)
    print(f"{len(ours)} events agree; weft's take {ratio:.3f} times as long")
    sys.exit(abs(ratio - 1) > TIME_TOLERANCE)


if __name__ == "__main__":
    main()
