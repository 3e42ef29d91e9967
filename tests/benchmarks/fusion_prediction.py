"""The report's fusion prediction against the fused op's measured time.

Each case is one `weft bench`. The prediction comes from its trace, which holds unfused calls only,
and the truth is its forced-fused time.
"""

import statistics
from dataclasses import dataclass

from harness import FUSED_OPS, Session

GATHER, SCATTER = FUSED_OPS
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
    (GATHER, "416,704,832", "130MB/s"),
    (GATHER, "608,576,1216", "280MB/s"),
    (GATHER, "208,1408,704", "45MB/s"),
    (GATHER, "736,448,576", "65MB/s"),
    (GATHER, "352,1216,960", "750MB/s"),
    (GATHER, "480,832,704", "unpaced"),
    (GATHER, "28,1472,1344", "unpaced"),
    (GATHER, "14,1344,1664", "450MB/s"),
    (SCATTER, "352,704,1088", "85MB/s"),
    (SCATTER, "672,832,576", "270MB/s"),
    (SCATTER, "176,960,1472", "35MB/s"),
    (SCATTER, "544,576,448", "75MB/s"),
    (SCATTER, "304,1088,1216", "850MB/s"),
    (SCATTER, "448,704,960", "unpaced"),
    (SCATTER, "22,1344,1600", "unpaced"),
    (SCATTER, "36,1728,1216", "550MB/s"),
]
# Cycles alternate traced calls with as many timed ones.
CYCLES = 3
ROUNDS = 7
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


def measure(session: Session, case: Case) -> Outcome:
    op, shape, link = case
    flags = ["--shape", shape, "-n", ROUNDS, "-N", CYCLES, "--trace", "unfused", "--name", "case"]
    pacing = [] if link == "unpaced" else ["--link", link]
    results = session.weft("bench", op, *flags, *pacing)["results"]
    report = session.weft("report", "case")
    session.store.unlink()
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


def cells_of(case: Case, one: Outcome) -> list[str]:
    cells = [f"`{case[0]}`", *case[1:], f"{one.unfused:.2f}", f"{one.traced:.2f}"]
    cells.append(f"{one.fused:.2f} ({one.change():+.0%})")
    cells.append(f"{one.predicted:.2f} ({one.low:.2f} to {one.high:.2f})")
    cells += [f"{error:+.0%}" for error in one.errors()]
    if one.has_wrong_sign():
        cells[-3] += ", wrong sign"
    return cells


def run_cases(session: Session, cases: list[Case]) -> None:
    times = ["Unfused", "As traced", "Fused", "Predicted (range)"]
    session.table("Op", "M,N,K", "Link", *times, "Error", "No change", "max(GEMM, transfer)")
    outcomes = [measure(session, case) for case in cases]
    for case, outcome in zip(cases, outcomes, strict=True):
        session.row(*cells_of(case, outcome))
    sizes = [[abs(one.errors()[guess]) for one in outcomes] for guess in range(3)]
    session.row("Mean", *[""] * 6, *(f"{statistics.mean(one):.0%}" for one in sizes))
    close = sum(size <= MOST_ERROR for size in sizes[0])
    session.figure(f"Predictions within 15%, of {len(cases)}", close, "at least", len(cases))
    wrong = sum(one.has_wrong_sign() for one in outcomes)
    session.figure("Predictions with the wrong sign", wrong, "at most", 0)


def run(session: Session) -> None:
    run_cases(session, HELD_OUT)


def run_tuning(session: Session) -> None:
    run_cases(session, TUNING)
