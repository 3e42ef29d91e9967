#!/usr/bin/env python3
"""Times the fused ops on the path that the library chooses, against their unfused form.

Prints unfused time / chosen time for M = 32 to 4096 at N = K = 1024 on 2 ranks, with an F where the
library fused. Exits with 1 if a ratio is below 0.97.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from typing import Any

OPS = ["all_gather_matmul", "matmul_reduce_scatter"]
LINKS = ["unpaced", "1GB/s", "100MB/s"]
# Short calls are noisier, and get more rounds.
ROUNDS = {32: 101, 64: 61, 128: 41, 256: 21, 512: 15, 1024: 9, 2048: 7, 4096: 5}
LEAST_RATIO = 0.97


def measure(weft: str, op: str, link: str, m: int, rounds: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        command = [weft, "bench", op, "--shape", f"{m},1024,1024", "-n", str(rounds), "-w", "0"]
        command += ["--no-trace", "--json", "--db", f"{folder}/weft.db"]
        if link != "unpaced":
            command += ["--link", link]
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)["results"][0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weft", default="build/bin/weft")
    parser.add_argument("--ops", nargs="+", default=OPS)
    parser.add_argument("--links", nargs="+", default=LINKS)
    parser.add_argument("--m", nargs="+", type=int, default=list(ROUNDS), choices=list(ROUNDS))
    parser.add_argument("--effort", type=int, default=1, help="multiplies the rounds")
    args = parser.parse_args()

    print("| Op | Link | " + " | ".join(f"M = {m}" for m in args.m) + " |")
    print("|---" * (2 + len(args.m)) + "|")
    ratios = []
    for op in args.ops:
        for link in args.links:
            cells = [f"`{op}`", link]
            for m in args.m:
                result = measure(args.weft, op, link, m, ROUNDS[m] * args.effort)
                ratios.append(result["unfused_us"] / result["time_us"])
                cells.append(f"{ratios[-1]:.2f}" + (" F" if result["path"] == "fused" else ""))
            print("| " + " | ".join(cells) + " |", flush=True)
    print(f"\nLowest: {min(ratios):.3f}")
    return 0 if min(ratios) >= LEAST_RATIO else 1


if __name__ == "__main__":
    sys.exit(main())
