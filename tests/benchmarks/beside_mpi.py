"""weft's shm collectives beside Open MPI's, from 8 B to 64 MiB."""

import statistics
from collections import defaultdict

from harness import Session, output_of, test_program

# Open MPI gets, at each size, whichever of these settings does best against weft.
MPI_SETTINGS: list[dict[str, str]] = [
    {},
    {"btl_vader_single_copy_mechanism": "none"},
    {"btl_vader_eager_limit": "32768"},
]
TARGETS = {
    "all_reduce": ("`all_reduce`", 1.5),
    "all_reduce_in_place": ("`all_reduce` in place", 1.5),
    "all_reduce_symmetric": ("`all_reduce` on symmetric buffers", 3),
    "all_gather": ("`all_gather`", 1.2),
    "reduce_scatter": ("`reduce_scatter`", 1.2),
    "all_to_all_single": ("`all_to_all_single`", 1.2),
}
SMALLEST_SYMMETRIC_BYTES = 4096

SpeedUps = dict[str, dict[int, float]]


def measure(ranks: int) -> SpeedUps:
    """By case and size."""
    speed_ups: SpeedUps = defaultdict(dict)
    for settings in MPI_SETTINGS:
        command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]
        for name, value in {"pml": "ob1", "btl": "self,vader", **settings}.items():
            command += ["--mca", name, value]
        for line in output_of(*command, test_program("beside_mpi"), "").splitlines():
            case, size, peer_us, weft_us = line.split()
            if case != "all_reduce_symmetric" or int(size) >= SMALLEST_SYMMETRIC_BYTES:
                ratio = float(peer_us) / float(weft_us)
                speed_ups[case][int(size)] = min(ratio, speed_ups[case].get(int(size), ratio))
    return speed_ups


def mean(by_size: dict[int, float]) -> float:
    return statistics.geometric_mean(by_size.values())


def extremes(by_size: dict[int, float]) -> list[str]:
    sizes = sorted(by_size, key=by_size.__getitem__)
    return [f"{by_size[size]:.2f}x at {size:,} B" for size in (sizes[0], sizes[-1])]


def run(session: Session) -> None:
    two, four = measure(2), measure(4)
    session.table("Op", "2 ranks: least", "Greatest", "4 ranks: mean", "Least", "Greatest")
    for case, (name, target) in TARGETS.items():
        session.row(name, *extremes(two[case]), f"{mean(four[case]):.2f}x", *extremes(four[case]))
        session.figure(f"Speed-up of {name}", mean(two[case]), "at least", target, "x")
    least = min(ratio for case in TARGETS for ratio in two[case].values())
    session.figure("Least speed-up at any op and size", least, "at least", 1, "x")
    least = min(ratio for case in TARGETS for ratio in four[case].values())
    session.figure("Least speed-up at any op and size on 4 ranks", least, "at least", 1, "x")
    crowded = min(mean(four[case]) for case in TARGETS)
    session.figure("Speed-up of the worst op on 4 ranks", crowded, "at least", 1, "x")
    session.figure("Speed-up from coalescing", mean(two["coalesced"]), "at least", 3, "x")
