#!/usr/bin/env python3
"""Holds weft to the simulator: each planted fault must be the first finding, and predictions must
match reruns. `judge.py WEFT` tries two changes on each job; the benchmark `whatif` tries all."""

import json
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SIMULATE = [sys.executable, "-B", str(Path(__file__).with_name("simulate.py"))]
CHANGES = [
    "--scale communication=0.5",
    "--scale communication=3",
    "--scale compute=0.5",
    "--scale host=0.5",
    "--scale host=2",
    "--no-host-syncs",
    "--bandwidth 2",
]
BUCKET_CHANGES = ["--bucket-mb 4", "--bucket-mb 100"]
MOST_MEAN_ERROR = 0.01
# By a word of the case's name: what the first finding must say.
CURES = {
    "launch-bound": "CUDA graphs",
    "loader": "num_workers",
    "item": ".item()",
    "slow-gpu": "GPU is slow",
    "gc": "gc.freeze()",
    "small-buckets": "Raise DDP's bucket_cap_mb",
    "large-buckets": "Lower DDP's bucket_cap_mb",
    "no-sync": "no_sync()",
    "no-prefetch": "BACKWARD_PRE",
    "uneven-stages": "Move layers",
    "uneven-experts": "over the experts",
}
BLAMING = {"late_rank", "slow_stage", "data_loading", "garbage_collection"}


@dataclass
class Verdict:
    """Errors and gains are shares of the traced step."""

    case: str
    errors: dict[str, float]
    first: str
    is_right: bool
    gain: float = 0
    true_gain: float | None = None


def json_of(*command: object) -> Any:
    words = [str(word) for word in command]
    return json.loads(subprocess.run(words, check=True, capture_output=True).stdout)


def judge(weft: Path, case: str, fault: Any, changes: list[str]) -> Verdict:
    def true_ns(*flags: str) -> float:
        own = [flag.replace("--no-host-syncs", "--no-syncs") for flag in flags]
        return float(json_of(*SIMULATE, "run", case, *own)["step_ns"])

    with tempfile.TemporaryDirectory() as folder:
        base_ns = true_ns("--out", folder)
        report = json_of(weft, "report", folder, "--json")
        errors = {}
        for change in changes:
            answer = json_of(weft, "whatif", folder, "--json", *change.split())
            truth = true_ns(*change.split()) / base_ns
            errors[change] = answer["predicted_ns"] / answer["before_ns"] - truth
    findings = report["findings"]
    if fault == "healthy":
        blames = any(finding["kind"] in BLAMING for finding in findings)
        return Verdict(case, errors, findings[0]["kind"] if findings else "none", not blames)
    if not findings:
        return Verdict(case, errors, "none", False)
    first = findings[0]
    cure = next(words for name, words in CURES.items() if name in case)
    named = {rank for one in findings if one["kind"] in BLAMING for rank in one["ranks"]}
    is_right = cure in first["advice"] and (not fault["ranks"] or named == set(fault["ranks"]))
    gain = first["gain_ns"] / report["mean_step_ns"]
    return Verdict(case, errors, first["kind"], is_right, gain, 1 - true_ns("--fix") / base_ns)


def judge_all(weft: Path, every_change: bool) -> list[Verdict]:
    cases = json_of(*SIMULATE, "list")

    def one(place: int, case: str) -> Verdict:
        changes = CHANGES + (BUCKET_CHANGES if "ddp" in case or "bucket" in case else [])
        if not every_change:
            changes = [CHANGES[(2 * place + i) % len(CHANGES)] for i in range(2)]
        return judge(weft, case, cases[case]["fault"], changes)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(one, range(len(cases)), cases))


def main() -> int:
    verdicts = judge_all(Path(sys.argv[1]), every_change=False)
    for verdict in verdicts:
        print(verdict)
    mean = statistics.mean(abs(error) for one in verdicts for error in one.errors.values())
    print(f"The mean error is {mean:.2%} of the step.")
    return 0 if mean < MOST_MEAN_ERROR and all(one.is_right for one in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
