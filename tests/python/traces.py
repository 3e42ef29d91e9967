"""Kineto traces whose figures can be worked out by hand, and the command to compare with."""

import json
import subprocess
from pathlib import Path

from _weft_command import PROGRAM

EPOCH_NS = 1_700_000_000_000_000_001  # A double cannot hold it.
STEPS = 3
STEP_US = 1000
GEMM = "gemm<'<b>', \"é\">"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
EVENTS_PER_STEP = 5


def step_events(step, gemm_us):
    """A GEMM from 100 us on, then an all_reduce until the step ends."""

    def event(name, category, pid, tid, start, length, **args):
        place = {"pid": pid, "tid": tid, "ts": step * STEP_US + start, "dur": length}
        return {"ph": "X", "name": name, "cat": category, **place, "args": args}

    first, second, end = 2 * step + 1, 2 * step + 2, 100 + gemm_us
    return [
        event(f"ProfilerStep#{step}", "user_annotation", 50, 50, 0, STEP_US),
        event("cudaLaunchKernel", "cuda_runtime", 50, 50, 90, 10, correlation=first),
        event("cudaLaunchKernel", "cuda_runtime", 50, 50, 110, 10, correlation=second),
        event(GEMM, "kernel", 0, 7, 100, gemm_us, correlation=first, stream=7),
        event(ALL_REDUCE, "kernel", 0, 7, end, STEP_US - end, correlation=second, stream=7),
    ]


def write_job(folder, gemm_us=(400, 600), steps=STEPS):
    """A file for each rank. By default rank 1 computes 200 us longer, and rank 0 waits for it."""
    folder.mkdir()
    for rank, length in enumerate(gemm_us):
        trace = {
            "distributedInfo": {"backend": "nccl", "rank": rank, "world_size": len(gemm_us)},
            "baseTimeNanoseconds": EPOCH_NS,
            "traceEvents": [event for step in range(steps) for event in step_events(step, length)],
        }
        Path(folder, f"rank{rank}.json").write_text(json.dumps(trace))
    return folder


def command(*words):
    """What `weft` prints."""
    result = subprocess.run([PROGRAM, *map(str, words)], capture_output=True, text=True)
    assert result.returncode in (0, 1), result.stderr
    return result.stdout


def command_json(*words):
    return json.loads(command(*words, "--json"))
