#!/usr/bin/env python3
"""Compares weft's shm collectives with Open MPI's, from 8 B to 64 MiB."""

import argparse
import statistics
import subprocess
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "build/tests/beside_mpi"

# Open MPI gets, at each size, whichever of these settings does best against weft.
MPI_SETTINGS: list[dict[str, str]] = [
    {},
    {"btl_vader_single_copy_mechanism": "none"},
    {"btl_vader_eager_limit": "32768"},
]

Times = dict[str, dict[int, tuple[float, float]]]


def launch(ranks: int, settings: dict[str, str], only: str) -> list[list[str]]:
    command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)]
    for name, value in {"pml": "ob1", "btl": "self,vader", **settings}.items():
        command += ["--mca", name, value]
    command += [str(PROGRAM), only]
    result = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return [line.split() for line in result.stdout.splitlines()]


def measure(ranks: int, only: str) -> Times:
    launches: dict[str, dict[int, list[tuple[float, float]]]] = {}
    for settings in MPI_SETTINGS:
        for case, size, mpi_us, weft_us in launch(ranks, settings, only):
            by_size = launches.setdefault(case, {})
            by_size.setdefault(int(size), []).append((float(mpi_us), float(weft_us)))
    return {
        case: {size: min(pairs, key=lambda p: p[0] / p[1]) for size, pairs in by_size.items()}
        for case, by_size in launches.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ranks", type=int, default=2)
    parser.add_argument("--only", default="", help="the cases that begin with this")
    parser.add_argument("--sizes", action="store_true", help="print every size")
    arguments = parser.parse_args()
    print(f"| Case, {arguments.ranks} ranks | Speed-up, geometric mean | Least | Greatest |")
    print("|---|---|---|---|")
    for case, by_size in measure(arguments.ranks, arguments.only).items():
        smallest = 4096 if case == "all_reduce_symmetric" else 0
        ratios = {size: mpi / weft for size, (mpi, weft) in by_size.items() if size >= smallest}
        least = min(ratios, key=ratios.__getitem__)
        print(
            f"| {case} | {statistics.geometric_mean(ratios.values()):.2f}x "
            f"| {ratios[least]:.2f}x at {least} B | {max(ratios.values()):.2f}x |"
        )
        if arguments.sizes:
            for size, (mpi, weft) in by_size.items():
                print(f"    {size:>9} B {mpi:10.2f} us {weft:10.2f} us {mpi / weft:6.2f}x")


if __name__ == "__main__":
    main()
