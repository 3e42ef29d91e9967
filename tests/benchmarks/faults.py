"""How soon the other ranks stop when one dies or makes another call."""

import statistics

from harness import Failed, Session, cost_of, test_program

RUNS = 10
# Patterns for the names of the tests that plant each fault.
FAULTS = {
    "A rank killed in a collective": "*killed in a collective*,*death of*",
    "A rank killed in a fused op": "*killed in a fused*",
    "A rank that closes its communicator early": "*leaves early*",
    "Ranks that disagree on the call": "ranks that disagree*",
}


def slowest_test_s(pattern: str) -> float:
    output = cost_of(test_program("test_core"), "--duration", f"-tc={pattern}").output
    times = [float(line.split()[0]) for line in output.splitlines() if " s: " in line]
    if not times:
        raise Failed(f"No test is named {pattern}.")
    return max(times)


def run(session: Session) -> None:
    session.table("Fault", "Median")
    worst_s = 0.0
    for fault, pattern in FAULTS.items():
        times_s = [slowest_test_s(pattern) for _ in range(RUNS)]
        session.row(fault, f"{statistics.median(times_s) * 1e3:.0f} ms")
        worst_s = max(worst_s, *times_s)
    session.figure("Time to report a fault, at worst", worst_s, "under", 2, " s")
