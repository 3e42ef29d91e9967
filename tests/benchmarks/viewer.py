"""The viewer on a small, a large and a wide generated run. The large trace takes about 4 GB."""

import json
import shutil
import statistics
from pathlib import Path

from harness import WEFT, Session, Skipped, cost_of, output_of

VIEWER = WEFT.with_name("weft-view")
LAUNCHES = 3
RANKS = 8
EVENTS_PER_STEP = 2500
STEP_US = 100_000
LAYERS_PER_BUCKET = 40
KERNELS = ["gemm_128x128_tn", "layer_norm_kernel", "softmax_forward", "vectorized_gelu"]


def event(category: str, name: str, tid: int, start_us: int, length_us: int, args: str) -> str:
    """The step's number is written in place of each @, ahead of a time's or an id's digits."""
    return (
        f'{{"ph": "X", "cat": "{category}", "name": "{name}", "pid": {0 if tid < 100 else 100}, '
        f'"tid": {tid}, "ts": @{start_us:05d}.000, "dur": {length_us}.000, "args": {{{args}}}}},\n'
    )


def launched(name: str, stream: int, host_us: int, start_us: int, length_us: int, more: str) -> str:
    ids = f'"External id": @{host_us:05d}, "correlation": @{host_us:05d}'
    shape = '"registers per thread": 96, "grid": [128, 4, 1], "block": [256, 1, 1]'
    return (
        event("cpu_op", "aten::linear", 100, host_us, 30, f'"External id": @{host_us:05d}')
        + event("cuda_runtime", "cudaLaunchKernel", 100, host_us + 10, 8, f'{ids}, "cbid": 211')
        + event("kernel", name, stream, start_us, length_us, f"{ids}, {shape}{more}")
    )


def step_text(is_slow: bool, ranks: int, events: int) -> str:
    """Layers of compute, with an all-reduce after each bucket of them. One rank is slower."""
    groups = (events - 1) // 3
    buckets = max(groups // (LAYERS_PER_BUCKET + 1), 1)
    layers = groups // buckets - 1
    bucket_us = (STEP_US - 6000) // buckets
    layer_us = bucket_us * (8 if is_slow else 6) // 10 // layers
    collective = (
        ', "Collective name": "allreduce", "dtype": "Float", "In msg nelems": 6553600, '
        f'"Process Group Name": "0", "Group size": {ranks}'
    )
    text = event("user_annotation", "ProfilerStep#@", 100, 0, STEP_US - 1, "")
    for bucket in range(buckets):
        start_us = 100 + bucket * bucket_us
        for layer in range(layers):
            at_us = start_us + layer * layer_us
            length_us = layer_us - 1 - layer % 7
            text += launched(KERNELS[layer % 4], 7, at_us - 40, at_us, length_us, "")
        at_us = start_us + layers * layer_us
        length_us = start_us + bucket_us * 11 // 10 - at_us
        text += launched(
            "ncclDevKernel_AllReduce_Sum_f32", 20, at_us - 40, at_us, length_us, collective
        )
    return text


def write_run(folder: Path, events: int, ranks: int) -> None:
    folder.mkdir()
    per_step = min(EVENTS_PER_STEP, events // ranks // 2)
    for rank in range(ranks):
        step = step_text(rank == ranks * 2 // 3, ranks, per_step).encode()
        with (folder / f"rank{rank}.json").open("wb") as out:
            info = json.dumps({"backend": "nccl", "rank": rank, "world_size": ranks})
            out.write(f'{{"distributedInfo": {info}, "traceEvents": [\n'.encode())
            for number in range(round(events / ranks / step.count(b"\n"))):
                out.write(step.replace(b"@", b"%d" % (number + 1)))
            out.write(b'{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "GPU"}}]}')


def measure(session: Session, events: int, ranks: int) -> dict[str, float]:
    traces = session.scratch / f"traces-{events}"
    store = ["--db", f"{traces}.db"]
    write_run(traces, events, ranks)
    import_ms = cost_of(WEFT, "import", traces, "--name", "run", *store).seconds * 1000
    shutil.rmtree(traces)
    view = [VIEWER, "run", "--frame-stats", *store]
    samples = [json.loads(output_of(*view)) for _ in range(LAUNCHES)]
    stats = {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}
    session.row(
        f"{stats['events']:,.0f}",
        ranks,
        *(f"{ms / 1000:.2f} s" for ms in (import_ms, stats["open_ms"])),
        *(f"{stats[key]:.2f} ms" for key in ("frame_ms_p50", "frame_ms_p99")),
        f"{stats['resident_bytes'] / 1e6:,.0f} MB",
    )
    return stats | {"import_ms": import_ms}


def run(session: Session) -> None:
    if not VIEWER.exists():
        raise Skipped("this build has no viewer")
    session.table("Events", "Ranks", "Import", "Open", "Median frame", "99th percentile", "Memory")
    small = measure(session, 200_000, RANKS)
    large = measure(session, 20_000_000, RANKS)
    measure(session, 2_000_000, 256)
    slow_ms = large["frame_ms_p99"]
    session.figure("99th-percentile frame at 20 million events", slow_ms, "under", 4, " ms")
    session.figure("That / the same at 200 thousand", slow_ms / small["frame_ms_p99"], "at most", 2)
    event_bytes = large["resident_bytes"] / large["events"]
    session.figure("The viewer's memory per event", event_bytes, "under", 48, " B")
    session.figure(
        "Import time / time to open", large["import_ms"] / large["open_ms"], "at least", 5
    )
