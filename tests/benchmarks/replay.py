#!/usr/bin/env python3
"""Measures what replaying adds to a call, and how its memory grows with a trace's length."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
GROUPS = [{"pg_name": "0", "backend_config": "cpu:gloo", "ranks": [], "group_size": 2}]


def node(number: int, name: str, values: object, shapes: object, types: list[str]) -> str:
    inputs = {"values": values, "shapes": shapes, "types": types}
    outputs: dict[str, list[object]] = {"values": [], "shapes": [], "types": []}
    return json.dumps(
        {"id": number, "name": name, "ctrl_deps": 1, "inputs": inputs, "outputs": outputs}
    )


def write_trace(path: Path, calls: int) -> None:
    """Blocking all-reduces of 4 KiB, each on a tensor of its own, as gloo records them."""
    types = ["GenericList[Tensor(float)]", "Object", "Object", "None", "Bool", "Int"]
    with path.open("w") as file:
        file.write('{"schema": "1.1.1-chakra.0.0.4", "nodes": [')
        file.write(node(2, "## process_group:init ##", [json.dumps(GROUPS)], [[]], ["String"]))
        for number in range(3, calls + 3):
            tensor = [number, number, 0, 1024, 4, "cpu"]
            values = [[tensor], "<Object>", "<Object>", "<None>", False, -1]
            shapes = [[[1024]], [], [], [], [], []]
            file.write(",\n" + node(number, "c10d::allreduce_", values, shapes, types))
        file.write("]}")


def peaks_mb(folder: Path, flags: list[str]) -> list[float]:
    """Starts the ranks as a launcher would, so that each one's peak is known."""
    job = {"WEFT_WORLD_SIZE": "2", "WEFT_JOB": folder.name}
    command = [str(BUILD / "bin/weft"), "replay", "traces", "--db", "weft.db", *flags]
    ranks = [
        subprocess.Popen(
            ["/usr/bin/time", "-f", "%M", "-o", f"peak{rank}", *command],
            cwd=folder,
            env={**os.environ, **job, "WEFT_RANK": str(rank)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(2)
    ]
    for process in ranks:
        errors = process.communicate()[1]
        if process.returncode != 0:
            raise SystemExit(errors)
    return [int((folder / f"peak{rank}").read_text()) / 1024 for rank in range(2)]


def print_memory() -> None:
    print("| Calls | All their buffers | Flags | Rank 1 | Rank 0 | Whole command |")
    print("|---|---|---|---|---|---|")
    for calls in (1_000, 10_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "traces").mkdir()
            for rank in range(2):
                write_trace(folder / f"traces/rank{rank}.json", calls)
            for flags in (["--no-trace"], []):
                start = time.monotonic()
                first, second = peaks_mb(folder, flags)
                print(
                    f"| {calls:,} | {calls / 256:.0f} MiB | {' '.join(flags)} | {second:.1f} MiB "
                    f"| {first:.1f} MiB | {time.monotonic() - start:.1f} s |"
                )


def print_cost() -> None:
    print("| Call | Direct | Replayed | Added |")
    print("|---|---|---|---|")
    for line in subprocess.check_output(BUILD / "tests/replay_cost", text=True).splitlines():
        case, direct_us, replayed_us, ratio = line.split()
        print(f"| {case} | {direct_us} us | {replayed_us} us | {float(ratio) - 1:.1%} |")


if __name__ == "__main__":
    print_cost()
    print()
    print_memory()
