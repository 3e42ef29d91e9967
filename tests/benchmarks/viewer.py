#!/usr/bin/env python3
"""Times the viewer on a small and a large generated run, and prints Markdown tables. Run it on an
idle machine. The large trace takes about 4 GB of the temporary folder."""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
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


def write_run(folder: Path, events: int, ranks: int = RANKS) -> None:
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


def measure(programs: Path, folder: Path, events: int, ranks: int, runs: int) -> dict[str, float]:
    traces = folder / f"traces-{events}-{ranks}"
    store = ["--db", f"{traces}.db"]
    write_run(traces, events, ranks)
    start = time.perf_counter()
    command = [str(programs / "weft"), "import", str(traces), "--name", "run", *store]
    subprocess.run(command, check=True, capture_output=True)
    import_ms = (time.perf_counter() - start) * 1000
    view = [str(programs / "weft-view"), "run", "--frame-stats", *store]
    samples = [json.loads(subprocess.check_output(view)) for _ in range(runs)]
    stats = {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}
    print(
        f"| {stats['events']:,.0f} | {ranks} | {import_ms / 1000:.2f} s "
        f"| {stats['open_ms'] / 1000:.2f} s | {stats['frame_ms_p50']:.2f} ms "
        f"| {stats['frame_ms_p99']:.2f} ms | {stats['resident_bytes'] / 1e6:,.0f} MB |",
        flush=True,
    )
    return stats | {"import_ms": import_ms}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, default=ROOT / "build/bin")
    parser.add_argument("--events", type=int, default=20_000_000, help="of the large run")
    parser.add_argument("--runs", type=int, default=3, help="of the viewer, for each median")
    options = parser.parse_args()
    print("| Events | Ranks | Import | Open | Median frame | 99th percentile | Memory |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        small, large, _ = (
            measure(options.programs, Path(folder), events, ranks, options.runs)
            for events, ranks in [(200_000, RANKS), (options.events, RANKS), (2_000_000, 256)]
        )
    slowdown = large["frame_ms_p99"] / small["frame_ms_p99"]
    event_bytes = large["resident_bytes"] / large["events"]
    speedup = large["import_ms"] / large["open_ms"]
    print("\n| Figure | Measured | Target | Met |\n|---|---|---|---|")
    for name, value, target, is_met in [
        ("99th-percentile frame, large run / small run", slowdown, "at most 2", slowdown <= 2),
        ("Whole process's bytes / events, large run", event_bytes, "under 48", event_bytes < 48),
        ("Import / open, large run", speedup, "at least 5", speedup >= 5),
    ]:
        print(f"| {name} | {value:.1f} | {target} | {'yes' if is_met else '**no**'} |")


if __name__ == "__main__":
    main()
