"""Saves what torch.profiler captured on every rank, and prints weft's report of it."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch.distributed as dist
from _weft_command import PROGRAM

# The other ranks go on to their next collective and wait there for rank 0, and PyTorch gives up on
# one of NCCL's after ten minutes.
DEFAULT_WAIT = timedelta(minutes=2)
POLL_SECONDS = 0.05


def trace_handler(
    folder: str | os.PathLike[str] = "traces",
    *,
    report: bool = True,
    timeout: timedelta = DEFAULT_WAIT,
) -> Callable[[Any], None]:
    """For `torch.profiler.profile(on_trace_ready=...)`, on every rank.

    Each rank writes its capture to `folder`, as rank3.json. Later captures of a schedule are added
    as rank3.2.json and so on, and weft reads them all as one run. They replace those of an earlier
    job. Rank 0 then waits up to `timeout` for the others, and prints `weft report` of the folder,
    which all ranks should share. No collective is called, and a report that fails does not stop the
    job. With `report=False` it only saves.
    """
    folder = Path(folder).absolute()
    captures = 0
    # So that rank 0 need not wait for ranks that do not profile.
    handlers = _count(f"handlers/{folder}", dist.get_rank(), 1) if _is_distributed() else 0

    def handle(profiler: Any) -> None:
        nonlocal captures
        captures += 1
        is_distributed = _is_distributed()
        rank = dist.get_rank() if is_distributed else int(os.environ.get("RANK", 0))
        size = dist.get_world_size() if is_distributed else int(os.environ.get("WORLD_SIZE", 1))
        _save(profiler, folder, rank, size, captures)
        if report and is_distributed:
            saved = _count(f"captures/{folder}", rank, 1)
            if rank == 0:
                peers = [r for r in range(1, size) if _count(f"handlers/{folder}", r) >= handlers]
                _wait_for(f"captures/{folder}", peers, saved, timeout)
        if report and rank == 0:
            _print_report(folder)

    return handle


def _is_distributed() -> bool:
    return bool(dist.is_available() and dist.is_initialized())


def _count(what: str, rank: int, more: int = 0) -> int:
    """A rank's counter in the job's store, after adding to it."""
    return int(dist.distributed_c10d._get_default_store().add(f"weft/{what}/{rank}", more))


def _save(profiler: Any, folder: Path, rank: int, size: int, capture: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if capture == 1:
        for file in folder.glob("rank*.json"):
            match = re.fullmatch(r"rank(\d+)(\.\d+)?\.json", file.name)
            # Rank 0 answers for the ranks that only an earlier, larger job had.
            if match and (int(match[1]) == rank or (rank == 0 and int(match[1]) >= size)):
                file.unlink(missing_ok=True)
    name = f"rank{rank}.json" if capture == 1 else f"rank{rank}.{capture}.json"
    profiler.export_chrome_trace(str(folder / name))


def _wait_for(counter: str, absent: list[int], captures: int, timeout: timedelta) -> None:
    """By the store, since a file that is there may be half written, or an earlier job's."""
    deadline = time.monotonic() + timeout.total_seconds()
    while absent := [peer for peer in absent if _count(counter, peer) < captures]:
        if time.monotonic() > deadline:
            print(
                f"weft: no capture from rank {', '.join(map(str, absent))} after "
                f"{timeout.total_seconds():g} s. Profile every rank, or pass report=False.",
                file=sys.stderr,
            )
            return
        time.sleep(POLL_SECONDS)


def _print_report(folder: Path) -> None:
    """In a process of its own, so that the job gets all the memory back."""
    result = subprocess.run(
        [PROGRAM, "report", folder], capture_output=True, text=True, errors="replace"
    )
    print(result.stderr, end="", file=sys.stderr, flush=True)
    print(result.stdout, end="", flush=True)
    print(f"weft: the traces are in {folder}", flush=True)
