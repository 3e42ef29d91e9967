#!/usr/bin/env python3
"""Writes the invented traces of format-1-ranks.db into the current folder, a subfolder for each.

Release 0.1.0 got each of them wrong. It made the store with
    for run in */; do weft import "${run%/}" --db ../format-1-ranks.db; done

In each of three steps, 500 us apart, a GPU computes for 100 us, or 160 us if it is late, and then
all-reduces until 200 us into the step.
"""

import json
import sqlite3
from pathlib import Path
from typing import Any

Event = dict[str, Any]
NCCL = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"
STEPS = (1000, 1500, 2000)


def span(cat: str, name: str, pid: object, tid: int, ts: int, dur: int, **args: Any) -> Event:
    return dict(ph="X", cat=cat, name=name, pid=pid, tid=tid, ts=ts, dur=dur, args=args)


def work(late: bool, start: int, comm: str = NCCL) -> list[tuple[str, int, int, int]]:
    """Name, stream, start and duration of one step's kernels."""
    compute = 160 if late else 100
    return [("gemm", 7, start, compute), (comm, 20, start + compute, 200 - compute)]


def gpu(pid: int, device: int, late: bool, shift: int = 0, comm: str = NCCL) -> list[Event]:
    events = []
    for step in STEPS:
        for name, stream, ts, dur in work(late, step + shift, comm):
            ids = {"correlation": 10 * ts + device}
            events.append(span("cuda_runtime", "cudaLaunchKernel", pid, pid, ts - 5, 1, **ids))
            events.append(span("kernel", name, device, stream, ts, dur, device=device, **ids))
    return events


def steps(pid: int, shift: int = 0) -> list[Event]:
    return [
        span("user_annotation", f"ProfilerStep#{number}", pid, pid, ts + shift - 10, 300)
        for number, ts in enumerate(STEPS)
    ]


def worker(rank: int, pid: int = 100, shift: int = 0, comm: str = NCCL) -> list[Event]:
    return steps(pid + rank, shift) + gpu(pid + rank, rank, rank == 1, shift, comm)


def write(path: str, events: list[Event], rank: int | None = None) -> None:
    trace: dict[str, Any] = {"host_name": "node", "traceEvents": events}
    if rank is not None:
        group = {"pg_name": "0", "pg_desc": "default_pg", "pg_size": 2, "ranks": [0, 1]}
        trace["distributedInfo"] = {"rank": rank, "world_size": 2, "pg_config": [group]}
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps(trace))


def job(prefix: str, **changes: Any) -> None:
    for rank in (0, 1):
        write(f"{prefix}rank{rank}.json", worker(rank, **changes), rank)


def nsight(path: str, workers: list[tuple[int, int, bool]], stray_pid: int | None = None) -> None:
    """Each worker is a process id, a device and whether it is late."""
    Path(path).parent.mkdir(exist_ok=True)
    columns = '(start, "end", deviceId, streamId, globalPid, demangledName)'
    rows = [
        (ts * 1000, (ts + dur) * 1000, device, stream, pid << 24, int(name == NCCL))
        for pid, device, late in workers
        for step in STEPS
        for name, stream, ts, dur in work(late, step)
    ]
    if stray_pid:
        rows.append((1_170_000, 1_172_000, 0, 7, stray_pid << 24, 0))
    with sqlite3.connect(path) as db:
        db.execute("CREATE TABLE StringIds (id, value)")
        db.executemany("INSERT INTO StringIds VALUES (?, ?)", [(0, "gemm"), (1, NCCL)])
        db.execute(f"CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL {columns}")
        db.executemany("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, ?, ?)", rows)


def main() -> None:
    merged = [e | {"pid": f"[TP0{r}] {e['pid']}"} for r in (0, 1) for e in worker(r)]
    write("merged/merged.json", merged, 0)
    job("copies/")
    write("copies/merged.json", merged, 0)
    write("copies/rank1 (1).json", worker(1), 1)
    write("two-gpus/trace.json", steps(100) + gpu(100, 0, False) + gpu(100, 1, True))
    job("front-end/")
    write("front-end/api.json", [span("python_function", "serve", 90, 90, 900, 1500)])
    job("two-engines/a-")
    job("two-engines/b-", pid=200, shift=70)
    job("unknown-name/", comm="sglang::all_reduce_one_shot_push_kernel")
    write("empty-rank/rank0.json", worker(0), 0)
    write("empty-rank/rank1.json", [], 1)
    nsight("nsight-stray/job.sqlite", [(100, 0, False), (101, 1, True)], stray_pid=101)
    nsight("nsight-order/task0_pid10000.sqlite", [(10000, 0, False)])
    nsight("nsight-order/task1_pid999.sqlite", [(999, 0, True)])


main()
