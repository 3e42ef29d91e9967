#!/usr/bin/env python3
"""Profiles a data-parallel PyTorch job: on GPUs with NCCL, or on the CPU with gloo.

    torchrun --nproc-per-node 2 examples/pytorch_ddp.py one-bucket --bucket-mb 100
    torchrun --nproc-per-node 2 examples/pytorch_ddp.py small-buckets --bucket-mb 4
    weft report one-bucket
    weft diff one-bucket small-buckets

Only train_and_profile() matters to weft: copy it into your own job.
"""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel
from torch.profiler import profile, schedule

LAYERS = 8
WIDTH = 1024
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


def choose_device() -> torch.device:
    if torch.cuda.device_count() < int(os.environ["LOCAL_WORLD_SIZE"]):
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    return torch.device("cuda")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="gets the traces")
    parser.add_argument("--bucket-mb", type=float, default=25, help="DDP's bucket_cap_mb")
    parser.add_argument("--steps", type=int, default=10)
    options = parser.parse_args()
    if "LOCAL_RANK" not in os.environ:
        parser.error("start this with torchrun")

    device = choose_device()
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    layers = [
        part for _ in range(LAYERS) for part in (torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU())
    ]
    network = torch.nn.Sequential(*layers).to(device)
    model = DistributedDataParallel(network, bucket_cap_mb=options.bucket_mb)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.randn(BATCH, WIDTH, device=device)

    def step() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    train_and_profile(step, options.folder, options.steps)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
