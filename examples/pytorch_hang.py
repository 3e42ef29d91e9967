#!/usr/bin/env python3
"""Hangs a PyTorch job on gloo, on this host's CPU, and leaves each rank's flight-recorder dump.

    python examples/pytorch_hang.py dumps --fault absent --rank 3
    weft hang dumps

Six ranks form tensor-parallel pairs and data-parallel triples.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import threading
import time
from datetime import timedelta
from multiprocessing.synchronize import Barrier
from pathlib import Path

import torch
import torch.distributed as dist

FAULTS = ("none", "absent", "dead", "skip", "extra", "op")
RANKS = 6
STEPS = 8
FAULTY_STEP = 5


def train(fault: str, pair: dist.ProcessGroup, triple: dist.ProcessGroup) -> None:
    activations, gradients = torch.ones(256), torch.ones(4096)
    for step in range(STEPS):
        now = fault if step == FAULTY_STEP else "none"
        if now == "absent":
            return
        if now == "dead":
            threading.Event().wait()
        dist.all_reduce(activations, group=pair)
        if now == "op":
            dist.barrier(group=triple)
        elif now != "skip":
            dist.all_reduce(gradients, group=triple)
        if now == "extra":
            dist.all_reduce(gradients, group=triple)
        dist.all_gather([torch.ones(1) for _ in range(RANKS)], torch.ones(1))


def run_rank(rank: int, options: argparse.Namespace, meeting: str, dumped: Barrier) -> None:
    dist.init_process_group(
        "gloo", init_method=f"file://{meeting}/store", rank=rank, world_size=RANKS
    )
    timeout = timedelta(seconds=options.seconds if options.after_timeout else 600)
    pairs = [dist.new_group([r, r + 1], timeout, group_desc="tp") for r in range(0, RANKS, 2)]
    triples = [dist.new_group([r, r + 2, r + 4], timeout, group_desc="dp") for r in range(2)]
    dist.barrier()
    fault = options.fault if rank == options.rank else "none"
    threading.excepthook = lambda _: None  # A timeout only ends the training.
    threading.Thread(
        target=train, args=(fault, pairs[rank // 2], triples[rank % 2]), daemon=True
    ).start()
    time.sleep(options.seconds * (2 if options.after_timeout else 1))
    dump = options.out / f"rank_{rank}"
    if fault == "dead":
        dump.unlink(missing_ok=True)
    else:
        dump.write_bytes(torch._C._distributed_c10d._dump_fr_trace())
    dumped.wait(timeout=60)  # Its peers would see it leave.
    os._exit(0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path, help="the folder for the dumps")
    parser.add_argument("--fault", choices=FAULTS, default="absent")
    parser.add_argument("--rank", type=int, default=3, help="the rank at fault")
    parser.add_argument("--after-timeout", action="store_true", help="let the calls fail first")
    parser.add_argument("--seconds", type=float, default=2, help="ample for the whole training")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dumped = multiprocessing.Barrier(RANKS)
    with tempfile.TemporaryDirectory() as meeting:
        for rank in range(RANKS):
            if os.fork() == 0:
                run_rank(rank, options, meeting, dumped)
        return int(max(os.wait()[1] != 0 for _ in range(RANKS)))


if __name__ == "__main__":
    sys.exit(main())
