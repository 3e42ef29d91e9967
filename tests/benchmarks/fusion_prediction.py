#!/usr/bin/env python3
"""Checks the report's fusion prediction against the fused op's measured time.

Each case is one `weft bench`. The prediction comes from its trace, which holds unfused calls only,
and the truth is its forced-fused time. Exits with 1 if a prediction is off by more than 15%, has
the wrong sign where fusing changes the time by more than 5%, or if fusing never loses.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from typing import Any

GATHER = "all_gather_matmul"
SCATTER = "matmul_reduce_scatter"
Case = tuple[str, str, str]

# The model's constants may be fitted to these, and to nothing else.
TUNING: list[Case] = [
    (GATHER, "256,512,512", "200MB/s"),
    (SCATTER, "256,512,512", "200MB/s"),
    (GATHER, "16,1024,1024", "unpaced"),
    (SCATTER, "16,1024,1024", "unpaced"),
    (GATHER, "64,1024,1024", "unpaced"),
    (SCATTER, "64,1024,1024", "1GB/s"),
    (GATHER, "32,1024,1024", "100MB/s"),
    (SCATTER, "128,1024,1024", "100MB/s"),
    (GATHER, "512,1024,1024", "175MB/s"),
    (SCATTER, "512,1024,1024", "1GB/s"),
    (GATHER, "8,2048,2048", "1GB/s"),
    (SCATTER, "32,2048,2048", "50MB/s"),
    (GATHER, "64,256,256", "unpaced"),
    (SCATTER, "512,256,256", "100MB/s"),
]
HELD_OUT: list[Case] = [
    (GATHER, "384,768,768", "120MB/s"),
    (GATHER, "640,512,1280", "300MB/s"),
    (GATHER, "192,1536,640", "40MB/s"),
    (GATHER, "768,384,512", "60MB/s"),
    (GATHER, "320,1280,896", "700MB/s"),
    (GATHER, "448,896,768", "unpaced"),
    (GATHER, "24,1536,1280", "unpaced"),
    (GATHER, "12,1280,1792", "500MB/s"),
    (SCATTER, "384,640,1152", "90MB/s"),
    (SCATTER, "704,768,640", "250MB/s"),
    (SCATTER, "160,896,1536", "30MB/s"),
    (SCATTER, "576,640,384", "70MB/s"),
    (SCATTER, "288,1152,1152", "800MB/s"),
    (SCATTER, "416,768,896", "unpaced"),
    (SCATTER, "20,1408,1536", "unpaced"),
    (SCATTER, "40,1792,1152", "600MB/s"),
]
# A cycle traces three calls, too few for a steady median.
CYCLES = 5
MOST_ERROR = 0.15
LEAST_CHANGE = 0.05


@dataclass
class Outcome:
    """Times are in ms."""

    unfused: float
    fused: float
    traced: float
    predicted: float
    low: float
    high: float
    longer_part: float

    def errors(self) -> list[float]:
        """Of the prediction, of "no change" and of max(GEMM, transfer)."""
        return [guess / self.fused - 1 for guess in (self.predicted, self.traced, self.longer_part)]

    def change(self) -> float:
        return self.fused / self.unfused - 1

    def has_wrong_sign(self) -> bool:
        clear = abs(self.change()) > LEAST_CHANGE
        return clear and (self.predicted - self.traced) * self.change() <= 0


def ask(command: list[str]) -> Any:
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def measure(weft: str, case: Case, rounds: int) -> Outcome:
    op, shape, link = case
    with tempfile.TemporaryDirectory() as folder:
        common = ["--json", "--db", f"{folder}/weft.db"]
        command = [weft, "bench", op, "--shape", shape, "-n", str(rounds), "--trace", "unfused"]
        if link != "unpaced":
            command += ["--link", link]
        results = ask([*command, "-N", str(CYCLES), "--name", "case", *common])["results"]
        report = ask([weft, "report", "case", *common])
    (prediction,) = (one for one in report["predictions"] if one["kind"] == f"fuse_{op}")
    parts_ns = [
        statistics.mean(rank[part] for rank in report["ranks"]) / prediction["step_count"]
        for part in ("compute_ns", "comm_ns")
    ]
    return Outcome(
        unfused=statistics.median(one["unfused_us"] for one in results) / 1e3,
        fused=statistics.median(one["fused_us"] for one in results) / 1e3,
        traced=prediction["before_ns"] / 1e6,
        predicted=prediction["predicted_ns"] / 1e6,
        low=prediction["low_ns"] / 1e6,
        high=prediction["high_ns"] / 1e6,
        longer_part=max(parts_ns) / 1e6,
    )


def row(case: Case, one: Outcome) -> str:
    cells = [f"`{case[0]}`", *case[1:], f"{one.unfused:.2f}", f"{one.traced:.2f}"]
    cells.append(f"{one.fused:.2f} ({one.change():+.0%})")
    cells.append(f"{one.predicted:.2f} ({one.low:.2f} to {one.high:.2f})")
    cells += [f"{error:+.0%}" for error in one.errors()]
    if one.has_wrong_sign():
        cells[-3] += ", wrong sign"
    return "| " + " | ".join(cells) + " |"


def summarize(outcomes: list[Outcome]) -> bool:
    sizes = [[abs(one.errors()[guess]) for one in outcomes] for guess in range(3)]
    for name, pick in (("Mean", statistics.mean), ("Worst", max)):
        print(f"| {name} |" + " |" * 6 + "".join(f" {pick(one):.0%} |" for one in sizes))
    close = sum(size <= MOST_ERROR for size in sizes[0])
    wrong = sum(one.has_wrong_sign() for one in outcomes)
    losses = sum(one.change() > LEAST_CHANGE for one in outcomes)
    inside = sum(one.low <= one.fused <= one.high for one in outcomes)
    print(
        f"\nWithin 15%: {close} of {len(outcomes)}. Wrong signs: {wrong}. "
        f"Inside the range: {inside}. Fusing loses over 5%: {losses}."
    )
    return close == len(outcomes) and wrong == 0 and losses > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", default="build/bin/weft")
    parser.add_argument("--rounds", type=int, default=3, help="timed rounds in each cycle")
    parser.add_argument("--tuning", action="store_true", help="run the tuning list instead")
    args = parser.parse_args()

    print(
        "| Op | M,N,K | Link | Unfused | As traced | Fused | Predicted (range) | Error "
        "| No change | max(GEMM, transfer) |\n" + "|---" * 10 + "|"
    )
    outcomes = []
    for case in TUNING if args.tuning else HELD_OUT:
        outcomes.append(measure(args.weft, case, args.rounds))
        print(row(case, outcomes[-1]), flush=True)
    return 0 if summarize(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
