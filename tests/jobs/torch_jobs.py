#!/usr/bin/env python3
"""Runs a real PyTorch job with a planted fault, or without it: two ranks on gloo, on this host's
CPU. Both runs are profiled, so that their steps differ by the fault alone."""

import argparse
import gc
import json
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

RANKS = 2
WARM_UP_STEPS = 3  # DDP rebuilds its buckets in the second step
STALL_EVERY_STEPS = 4
MICRO_BATCHES = 4


@dataclass(frozen=True)
class Job:
    layers: int = 8
    width: int = 512
    rows: tuple[int, int] = (512, 512)  # By rank, as are the other pairs
    loader_s: tuple[float, float] = (0, 0)
    garbage_objects: tuple[int, int] = (0, 0)
    checkpoint_s: tuple[float, float] = (0, 0)
    bucket_mb: float = 25
    stage_layers: tuple[int, int] | None = None  # Makes it a pipeline


@dataclass(frozen=True)
class Case:
    job: Job
    fixed: Job
    finding: str = ""
    ranks: tuple[int, ...] = ()  # Empty if no rank is more at fault than another
    fix: str = ""


DDP = Job()
SMALL_LAYERS = Job(layers=64, width=128)
READY = "a loader that has the batch ready"

CASES = {
    "ddp": Case(DDP, DDP),
    "loader-on-rank-1": Case(replace(DDP, loader_s=(0, 0.05)), DDP, "data loading", (1,), READY),
    "loader-on-all": Case(replace(DDP, loader_s=(0.05, 0.05)), DDP, "data loading", (), READY),
    "uneven-batches": Case(
        replace(DDP, rows=(256, 768)), DDP, "rank 1 has more rows", (1,), "the same rows, evenly"
    ),
    "larger-batch": Case(
        replace(DDP, rows=(512, 1024)), DDP, "rank 1 has more rows", (1,), "as many as rank 0"
    ),
    "gc-on-rank-1": Case(
        replace(DDP, garbage_objects=(0, 2_000_000)),
        DDP,
        "garbage collection",
        (1,),
        "no collection during steps",
    ),
    "checkpoint-on-rank-0": Case(
        replace(DDP, checkpoint_s=(0.2, 0)), DDP, "save_checkpoint", (0,), "no checkpoint"
    ),
    "small-buckets": Case(
        replace(SMALL_LAYERS, bucket_mb=0.01), SMALL_LAYERS, "buckets are too small", (), "25 MB"
    ),
    "uneven-stages": Case(
        Job(rows=(256, 256), stage_layers=(2, 6)),
        Job(rows=(256, 256), stage_layers=(4, 4)),
        "stage 1 has more work",
        (1,),
        "the same layers, split evenly",
    ),
}


@dataclass
class Batches:
    batch: object
    loading_s: float

    def __len__(self) -> int:
        return 1 << 30

    def __getitem__(self, index: int) -> object:
        if self.loading_s:
            time.sleep(self.loading_s)
        return self.batch


def pipeline_step(model: Any, rank: int, batch: Any) -> None:
    """1F1B on two stages: the first stays one micro-batch ahead."""
    import torch
    import torch.distributed as dist

    def receive() -> Any:
        tensor = torch.empty_like(batch)
        dist.recv(tensor, 1 - rank)
        return tensor

    sends, outputs = [], []
    if rank == 0:
        for turn in range(MICRO_BATCHES + 1):
            if turn < MICRO_BATCHES:
                outputs.append(model(batch))
                sends.append(dist.isend(outputs[-1].detach(), 1))
            if turn > 0:
                outputs.pop(0).backward(receive())
    else:
        for _ in range(MICRO_BATCHES):
            activation = receive().requires_grad_()
            model(activation).square().mean().backward()
            sends.append(dist.isend(activation.grad, 0))
    for send in sends:
        send.wait()


def training_steps(job: Job, rank: int) -> Iterator[None]:
    import torch
    from torch import nn

    layers = job.stage_layers[rank] if job.stage_layers else job.layers
    blocks = (nn.Sequential(nn.Linear(job.width, job.width), nn.Tanh()) for _ in range(layers))
    model: Any = nn.Sequential(*blocks)
    if not job.stage_layers:
        model = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=job.bucket_mb)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches: Any = Batches(torch.randn(job.rows[rank], job.width), job.loader_s[rank])
    live: list[list[int]] = [[] for _ in range(job.garbage_objects[rank])]
    for step, batch in enumerate(torch.utils.data.DataLoader(batches, batch_size=None)):
        stalls = step % STALL_EVERY_STEPS == 1
        if stalls and live:
            gc.collect()  # As in a real job, no range says so.
        if stalls and job.checkpoint_s[rank]:
            with torch.profiler.record_function("save_checkpoint"):
                time.sleep(job.checkpoint_s[rank])
        optimizer.zero_grad()
        if job.stage_layers:
            pipeline_step(model, rank, batch)
        else:
            model(batch).square().mean().backward()
        optimizer.step()
        yield


def run_rank(rank: int, job: Job, steps: int, scratch: Path, out: Path) -> None:
    import torch
    import torch.distributed as dist

    gc.disable()  # Only the planted collections run.
    torch.set_num_threads(1)
    torch.manual_seed(rank)
    store, timeout = (scratch / "store").as_uri(), timedelta(minutes=2)
    dist.init_process_group("gloo", store, timeout, world_size=RANKS, rank=rank)
    schedule = torch.profiler.schedule(wait=0, warmup=WARM_UP_STEPS, active=steps, repeat=1)
    training = training_steps(job, rank)
    with torch.profiler.profile(schedule=schedule, record_shapes=True) as profiler:
        for _ in range(WARM_UP_STEPS + steps):
            next(training)
            profiler.step()
    profiler.export_chrome_trace(str(out / f"rank-{rank}.json"))
    dist.barrier()
    dist.destroy_process_group()


def mean_step_ns(trace: Path) -> int:
    events = json.loads(trace.read_text())["traceEvents"]
    starts_us = [event["ts"] for event in events if event["name"].startswith("ProfilerStep#")]
    return int(1000 * (max(starts_us) - min(starts_us)) / (len(starts_us) - 1))


def run(job: Job, steps: int, out: Path | None) -> int:
    """The mean step, start to next start, on the rank where it is longest."""
    os.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    import torch.multiprocessing

    with tempfile.TemporaryDirectory() as scratch:
        folder = out or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        # Forking saves each rank the import, and is safe since no operator has run yet.
        arguments = job, steps, Path(scratch), folder
        torch.multiprocessing.start_processes(run_rank, arguments, RANKS, start_method="fork")
        return max(mean_step_ns(folder / f"rank-{rank}.json") for rank in range(RANKS))


def describe(case: Case) -> dict[str, object]:
    fault = {"finding": case.finding, "ranks": case.ranks, "fix": case.fix}
    return {"world_size": RANKS, "fault": fault if case.finding else "healthy"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("list", help="print the cases and their planted faults")
    add = verbs.add_parser("run", help="print the mean step, start to next start").add_argument
    add("case", choices=CASES, metavar="CASE")
    add("--out", type=Path, metavar="FOLDER", help="keep each rank's trace")
    add("--fix", action="store_true", help="remove the planted fault, if there is one")
    # Nine starts are eight whole steps, two of which stall.
    add("--steps", type=int, default=9, metavar="N", help="captured steps")
    options = parser.parse_args()
    if options.verb == "list":
        print(json.dumps({name: describe(case) for name, case in CASES.items()}, indent=2))
        return
    if options.steps < 2:
        parser.error("--steps must be at least 2")
    case = CASES[options.case]
    step_ns = run(case.fixed if options.fix else case.job, options.steps, options.out)
    print(json.dumps({"step_ns": step_ns}))


if __name__ == "__main__":
    main()
