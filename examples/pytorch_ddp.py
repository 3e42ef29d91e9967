#!/usr/bin/env python3
"""Profiles a data-parallel PyTorch job: on GPUs with NCCL, or on the CPU with gloo.

    torchrun --nproc-per-node 2 examples/pytorch_ddp.py traces --straggler 1
    weft report traces

The options plant the faults that the manual's guides find. Only train_and_profile() matters to
weft: copy it into your own job.
"""

import argparse
import contextlib
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.profiler import profile, schedule
from torch.utils.data import DataLoader, IterableDataset

LAYERS = 8
WIDTH = 512
BATCH = 64


def train_and_profile(step: Callable[[], None], folder: Path, steps: int) -> None:
    """Writes a trace for each rank. Without record_shapes, gloo's calls would have no sizes."""
    # DDP regroups its buckets in the second step, so the first three are left out.
    plan = schedule(wait=2, warmup=1, active=steps, repeat=1)
    with profile(schedule=plan, record_shapes=True) as profiler:
        for _ in range(3 + steps):
            step()
            profiler.step()
    folder.mkdir(parents=True, exist_ok=True)
    profiler.export_chrome_trace(str(folder / f"rank{dist.get_rank()}.json"))


class Batches(IterableDataset):  # type: ignore[misc]
    """Sleeps before each batch, as if it were reading from a slow disk."""

    def __init__(self, rows: int, delay_s: float) -> None:
        self.batch = torch.randn(rows, WIDTH)
        self.delay_s = delay_s

    def __iter__(self) -> Iterator[torch.Tensor]:
        while True:
            if self.delay_s:
                time.sleep(self.delay_s)
            yield self.batch


def choose_device() -> torch.device:
    if torch.cuda.device_count() < int(os.environ["LOCAL_WORLD_SIZE"]):
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    return torch.device("cuda")


def make_model(options: argparse.Namespace, device: torch.device) -> torch.nn.Module:
    layers = [
        torch.nn.Sequential(torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU()) for _ in range(LAYERS)
    ]
    network = torch.nn.Sequential(*layers).to(device)
    if not options.fsdp:
        return DistributedDataParallel(network, bucket_cap_mb=options.bucket_mb)

    from torch.distributed.fsdp import fully_shard  # FSDP2, since PyTorch 2.6.

    for module in [*layers, network]:
        fully_shard(module)
    return network


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", metavar="FOLDER", type=Path, help="gets the traces")
    add("--steps", type=int, default=10, help="how many to capture")
    add("--bucket-mb", type=float, default=25, help="DDP's bucket_cap_mb")
    add("--accumulate", type=int, default=1, metavar="N", help="batches in each step")
    add("--no-sync", action="store_true", help="DDP all-reduces only after the last of those")
    add("--fsdp", action="store_true", help="shard the model with FSDP2 instead of DDP")
    add("--straggler", type=int, metavar="RANK", help="this rank's batches are 4 times as large")
    add("--slow-loader", type=int, metavar="RANK", help="this rank waits 500 ms for each batch")
    options = parser.parse_args()
    if "LOCAL_RANK" not in os.environ:
        parser.error("start this with torchrun")
    if options.fsdp and options.no_sync:
        parser.error("--no-sync is for DDP")
    return options


def main() -> None:
    options = parse_options()
    device = choose_device()
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    model = make_model(options, device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    rows = 4 * BATCH if dist.get_rank() == options.straggler else BATCH
    delay_s = 0.5 if dist.get_rank() == options.slow_loader else 0
    batches = iter(DataLoader(Batches(rows, delay_s), batch_size=None))

    def step() -> None:
        optimizer.zero_grad()
        for left in reversed(range(options.accumulate)):
            with model.no_sync() if options.no_sync and left else contextlib.nullcontext():
                model(next(batches).to(device)).square().mean().backward()
        optimizer.step()

    train_and_profile(step, options.folder, options.steps)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
