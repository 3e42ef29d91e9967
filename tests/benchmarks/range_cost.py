#!/usr/bin/env python3
"""Times an NVTX range with no tool, under `weft record` and under nsys, and finds the share of a
4 KiB all_reduce that weft's annotations take while nothing records.

Exits with 1 if weft is not cheaper than nsys, if it loses a range, or if that share reaches 2%.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict

RANGES = 500_000
CALLS = 20_000
FORMS = ["text", "registered"]
LARGEST_SHARE = 0.02


def output_of(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done.stdout


def add_times(times: dict[str, list[float]], command: list[str]) -> None:
    for words in map(str.split, output_of(command).splitlines()):
        if len(words) == 2 and words[0] in [*FORMS, "all_reduce", "annotation"]:
            times[words[0]].append(float(words[1]))


def events_of_last_run(weft: list[str]) -> int:
    return int(json.loads(output_of([*weft, "list", "--json"]))["runs"][-1]["event_count"])


def compare_tools(weft: list[str], loop: str, nsys: str | None, rounds: int, folder: str) -> bool:
    tools = {"No tool": [], "weft": [*weft, "record", "--"]}
    if nsys:
        tools["nsys"] = [nsys, "profile", "-t", "nvtx", "-s", "none", "--cpuctxsw=none"]
        tools["nsys"] += ["-f", "true", "-o", f"{folder}/loop"]
    else:
        print("Skipping nsys: it is not installed. Name it with --nsys.")
    times: dict[str, dict[str, list[float]]] = {tool: defaultdict(list) for tool in tools}
    for _ in range(rounds):
        for tool, prefix in tools.items():
            add_times(times[tool], [*prefix, loop, "ranges", str(RANGES)])

    print("| Tool | Name as text | Registered name |\n|---|---|---|")
    for tool in tools:
        cells = [
            f"{statistics.median(ns):.1f} ns ({min(ns):.1f} to {max(ns):.1f})"
            for ns in (times[tool][form] for form in FORMS)
        ]
        print(f"| {tool} | " + " | ".join(cells) + " |")
    ratios = [
        statistics.median(times["weft"][form]) / statistics.median(times["nsys"][form])
        for form in FORMS
        if nsys
    ]
    if ratios:
        print("| weft / nsys | " + " | ".join(f"{ratio:.2f}" for ratio in ratios) + " |")
    kept, made = events_of_last_run(weft), len(FORMS) * (RANGES + 1)
    print(f"\nweft kept {kept} of {made} ranges.")
    return kept == made and all(ratio < 1 for ratio in ratios)


def measure_idle_share(weft: list[str], loop: str, rounds: int) -> bool:
    job = ["mpirun", "--allow-run-as-root", "--bind-to", "core", "-n", "2", loop]
    output_of([*weft, "record", "--", *job, "all_reduce", "999"])
    per_call = events_of_last_run(weft) / (2 * 1000)
    times: dict[str, list[float]] = defaultdict(list)
    for _ in range(rounds):
        add_times(times, [*job, "annotation", str(CALLS)])
    range_ns = statistics.median(times["annotation"])
    call_ns = statistics.median(times["all_reduce"])
    share = per_call * range_ns / call_ns
    print(f"Idle: {per_call:.2f} ranges a call at {range_ns:.2f} ns, ", end="")
    print(f"of {call_ns:.0f} ns: {share:.2%}")
    return share < LARGEST_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build")
    parser.add_argument("--nsys", default=shutil.which("nsys"))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    loop = f"{args.build}/tests/range_cost"
    with tempfile.TemporaryDirectory() as folder:
        weft = [f"{args.build}/bin/weft", "--db", f"{folder}/weft.db"]
        is_cheaper = compare_tools(weft, loop, args.nsys, args.rounds, folder)
        is_idle_cheap = measure_idle_share(weft, loop, args.rounds)
    return 0 if is_cheaper and is_idle_cheap else 1


if __name__ == "__main__":
    sys.exit(main())
