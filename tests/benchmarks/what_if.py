"""Findings and predictions against reruns with the change: of model GPU jobs, and of real PyTorch
jobs on the CPU. Both are in tests/jobs."""

import json
import statistics
import sys

from harness import ROOT, TORCH_PYTHON, WEFT, Session, Skipped, output_of

sys.path.insert(0, str(ROOT / "tests/jobs"))

import judge  # noqa: E402

ROUNDS = 3
MOST_GAIN_ERROR = 0.15
# What the first finding must be, and whom it must name.
PLANTED: dict[str, tuple[str, list[int]]] = {
    "loader-on-rank-1": ("data_loading", [1]),
    "loader-on-all": ("data_loading", [0, 1]),
    "uneven-batches": ("late_rank", [1]),
    "larger-batch": ("late_rank", [1]),
    "gc-on-rank-1": ("late_rank", [1]),
    "checkpoint-on-rank-0": ("late_rank", [0]),
    "small-buckets": ("small_collectives", [0, 1]),
    "uneven-stages": ("slow_stage", [1]),
}


def simulated(session: Session) -> None:
    verdicts = judge.judge_all(WEFT, every_change=True)
    session.table("Job", "First finding", "Its gain", "True gain", "Worst prediction", "Its error")
    for one in verdicts:
        change, error = max(one.errors.items(), key=lambda entry: abs(entry[1]))
        gains = ["", ""] if one.true_gain is None else [f"{one.gain:.1%}", f"{one.true_gain:.1%}"]
        first = one.first if one.is_right else f"{one.first}, **wrong**"
        session.row(one.case, first, *gains, f"`{change}`", f"{error:+.1%}")
    errors = [100 * abs(error) for one in verdicts for error in one.errors.values()]
    session.figure(
        f"Mean error of {len(errors)} predictions", statistics.mean(errors), "under", 1, "%"
    )
    session.figure("Their worst error", max(errors), "under", 5, "%")
    session.figure(
        "Jobs with a wrong finding", sum(not one.is_right for one in verdicts), "at most", 0
    )


def real(session: Session) -> None:
    if not TORCH_PYTHON.exists():
        raise Skipped("it needs PyTorch from scripts/setup --tests")

    def step_ms(case: str, *flags: object) -> float:
        command = [TORCH_PYTHON, "-B", ROOT / "tests/jobs/torch_jobs.py", "run", case, *flags]
        return float(json.loads(output_of(*command))["step_ns"]) / 1e6

    session.table(
        "Planted", "First finding", "Step", "Predicted gain", "True gain (range)", "Error"
    )
    wrong = misses = 0
    for case, planted in PLANTED.items():
        steps, predicted, gains, right = [], [], [], 0
        for turn in range(ROUNDS):
            folder = session.scratch / f"{case}-{turn}"
            steps.append(step_ms(case, "--out", folder))
            gains.append(steps[-1] - step_ms(case, "--fix", "--out", f"{folder}-fixed"))
            findings = session.weft("report", folder)["findings"]
            right += bool(findings) and (findings[0]["kind"], findings[0]["ranks"]) == planted
            gain_ns = next((one["gain_ns"] for one in findings if one["kind"] == planted[0]), 0)
            predicted.append(gain_ns / 1e6)
        guess, truth = statistics.median(predicted), statistics.median(gains)
        wrong += ROUNDS - right
        misses += abs(guess / truth - 1) > MOST_GAIN_ERROR and not min(gains) <= guess <= max(gains)
        times = [f"{statistics.median(steps):.0f}", f"{guess:.1f}"]
        times.append(f"{truth:.1f} ({min(gains):.1f} to {max(gains):.1f})")
        session.row(case, f"right in {right} of {ROUNDS}", *times, f"{guess / truth - 1:+.0%}")
    session.figure("Runs whose first finding is not the planted one", wrong, "at most", 0)
    session.figure("Gains that miss by over 15% and the runs' range", misses, "at most", 0)
