"""Writes a simulated run as torch.profiler would, without `cuda_sync` events."""

import json
from collections.abc import Iterator
from pathlib import Path

from gpu_jobs import Run
from gpu_model import AUTOGRAD_THREAD, MAIN_THREAD, Args, DeviceWork, HostRange, Rank

BASE_NS = 1_735_632_360_000_000_000
UPTIME_NS = 4_000_000_000_000
FIRST_PID = 41_000
WAIT_CALLS = {"cudaEventRecord", "cudaStreamWaitEvent"}


def microseconds(time_ns: int) -> float:
    return (UPTIME_NS + time_ns) / 1000


def complete(name: str, category: str, row: Args, start_ns: int, end_ns: int, args: Args) -> Args:
    times = {"ts": microseconds(start_ns), "dur": (end_ns - start_ns) / 1000}
    return {"ph": "X", "cat": category, "name": name, **row, **times, "args": args}


def flow(phase: str, category: str, number: int, row: Args, time_ns: int) -> Args:
    event = {"ph": phase, "id": number, **row, "ts": microseconds(time_ns), "cat": category}
    return {**event, "name": category, **({"bp": "e"} if phase == "f" else {})}


def host_row(rank: Rank, thread: int) -> Args:
    pid = FIRST_PID + 100 * rank.index
    return {"pid": pid, "tid": pid + thread}


def enclosing(call: HostRange, category: str) -> HostRange | None:
    outer = call.parent
    while outer and outer.category != category:
        outer = outer.parent
    return outer


def call_ids(call: HostRange) -> Args:
    operator = enclosing(call, "cpu_op") if call.step >= 0 else None
    return {**({"External id": operator.id} if operator else {}), "correlation": call.id}


def host_events(rank: Rank, wait_calls: bool) -> Iterator[Args]:
    for host in rank.ranges:
        if host.step < 0 or (host.name in WAIT_CALLS and not wait_calls):
            continue
        row, start_ns = host_row(rank, host.thread), host.start.time_ns
        ids = call_ids(host) if host.category == "cuda_runtime" else {"External id": host.id}
        yield complete(host.name, host.category, row, start_ns, host.end.time_ns, ids | host.args)
        sequence = host.args.get("Sequence number")
        if isinstance(sequence, int) and not host.name.startswith("autograd::"):
            yield flow(
                "s" if host.thread == MAIN_THREAD else "f", "fwdbwd", sequence, row, start_ns
            )


def device_events(rank: Rank, stream: int, captured: list[DeviceWork]) -> Iterator[Args]:
    row: Args = {"pid": rank.index, "tid": stream}
    projected: dict[HostRange, list[DeviceWork]] = {}
    previous_launch = None
    for work in captured:
        launch, start_ns = work.launch, work.start.time_ns
        args = {"device": rank.index, "context": 1, "stream": stream, **call_ids(launch)}
        # A collective's args come from its operator, which the capture may have missed.
        if launch.step >= 0 or work.category != "kernel":
            args |= work.args
        yield complete(work.name, work.category, row, start_ns, work.end.time_ns, args)
        yield flow("f", "ac2g", launch.id, row, start_ns)
        if launch.step >= 0 and launch is not previous_launch:
            yield flow("s", "ac2g", launch.id, host_row(rank, launch.thread), launch.start.time_ns)
        if launch.step >= 0 and (annotation := enclosing(launch, "user_annotation")):
            projected.setdefault(annotation, []).append(work)
        previous_launch = launch
    for annotation, inside in projected.items():
        span = inside[0].start.time_ns, inside[-1].end.time_ns
        ids: Args = {"External id": annotation.id}
        yield complete(annotation.name, "gpu_user_annotation", row, *span, ids)


def events(rank: Rank, wait_calls: bool) -> Iterator[Args]:
    capture_ns = next(host.start.time_ns for host in rank.ranges if host.step >= 0)
    main, autograd = host_row(rank, MAIN_THREAD), host_row(rank, AUTOGRAD_THREAD)
    device: Args = {"pid": rank.index, "tid": 0}
    names = [
        ("process_name", main, {"name": "python"}),
        ("process_labels", main, {"labels": "CPU"}),
        ("process_name", device, {"name": "python"}),
        ("process_labels", device, {"labels": f"GPU {rank.index}"}),
        ("thread_name", main, {"name": f"thread {main['tid']} (python)"}),
        ("thread_name", autograd, {"name": f"thread {autograd['tid']} (pt_autograd_0)"}),
    ]
    yield from host_events(rank, wait_calls)
    for number, stream in rank.streams.items():
        if captured := [work for work in stream.work if work.start.time_ns >= capture_ns]:
            yield from device_events(rank, number, captured)
            names.append(("thread_name", device | {"tid": number}, {"name": f"stream {number} "}))
    for name, row, args in names:
        yield {"name": name, "ph": "M", "ts": microseconds(capture_ns), **row, "args": args}
    spans: Args = {"pid": "Spans", "tid": "PyTorch Profiler"}
    yield complete("PyTorch Profiler (0)", "Trace", spans, capture_ns, rank.now.time_ns, {})


def header(run: Run, rank: Rank) -> Args:
    groups = [
        {
            "pg_name": str(group.number),
            "pg_desc": group.description,
            "backend_config": "cuda:nccl",
            "pg_size": len(group.members),
            "ranks": group.members,
        }
        for group in run.groups
        if rank.index in group.members
    ]
    return {
        "schemaVersion": 1,
        "deviceProperties": [{"id": peer.index, "name": "Simulated GPU"} for peer in run.ranks],
        "distributedInfo": {
            "backend": "nccl",
            "rank": rank.index,
            "world_size": len(run.ranks),
            "pg_count": len(run.groups),
            "pg_config": groups,
        },
        "record_shapes": 1,
        "baseTimeNanoseconds": BASE_NS,
    }


def write_traces(run: Run, folder: Path, wait_calls: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for rank in run.ranks:
        trace = header(run, rank) | {"traceEvents": list(events(rank, wait_calls))}
        (folder / f"rank-{rank.index}.json").write_text(json.dumps(trace))
