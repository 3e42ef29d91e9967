#!/usr/bin/env python3
"""Four PyTorch ranks call all_to_all and all_to_all_single on the CPU, and dump their traces.

    python examples/pytorch_all_to_all.py traces
    weft replay traces/et --name all-to-all
    weft export all-to-all --output all-to-all.svg

FOLDER/et gets the execution traces, and FOLDER/kineto the profiler's.
"""

import argparse
import os
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing
from torch.profiler import ExecutionTraceObserver, ProfilerActivity, profile

RANKS = 4
WIDTH = 4096
# TOKENS[i][j] rows go from rank i to the expert on rank j. Rank 2 sends none, and rank 3 gets none.
TOKENS = [[16, 96, 48, 0], [64, 32, 0, 0], [0, 0, 0, 0], [128, 8, 24, 0]]


def exchange_lists(rank: int) -> None:
    """gloo needs all tensors of the lists to have one size."""
    ins = [torch.full((32, WIDTH), float(rank)) for _ in range(RANKS)]
    outs = [torch.empty(32, WIDTH) for _ in range(RANKS)]
    dist.all_to_all(outs, ins)
    assert [out[0, 0].item() for out in outs] == list(range(RANKS))


def exchange_equal_parts(rank: int) -> None:
    counts = torch.empty(RANKS, dtype=torch.int64)
    dist.all_to_all_single(counts, torch.tensor(TOKENS[rank]))
    assert counts.tolist() == [row[rank] for row in TOKENS]


def visit_experts(rank: int) -> None:
    sent, received = TOKENS[rank], [row[rank] for row in TOKENS]
    tokens = torch.full((sum(sent), WIDTH), float(rank))
    guests = torch.empty(sum(received), WIDTH)
    dist.all_to_all_single(guests, tokens, received, sent)
    answers = torch.empty_like(tokens)
    dist.all_to_all_single(answers, guests + 1, sent, received)
    assert torch.equal(answers, tokens + 1)


def run_rank(rank: int, folder: Path, meeting_place: str) -> None:
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{meeting_place}/store", world_size=RANKS, rank=rank)
    observer = ExecutionTraceObserver().register_callback(str(folder / f"et/rank{rank}.json"))
    with profile(
        activities=[ProfilerActivity.CPU], record_shapes=True, execution_trace_observer=observer
    ) as profiler:
        exchange_lists(rank)
        exchange_equal_parts(rank)
        visit_experts(rank)
    observer.unregister_callback()
    profiler.export_chrome_trace(str(folder / f"kineto/rank{rank}.json"))
    dist.destroy_process_group()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    folder = parser.parse_args().folder
    for kind in ("et", "kineto"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
    with tempfile.TemporaryDirectory() as meeting_place:
        torch.multiprocessing.spawn(run_rank, (folder, meeting_place), RANKS)


if __name__ == "__main__":
    main()
