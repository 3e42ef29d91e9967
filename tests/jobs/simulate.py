#!/usr/bin/env python3
"""Simulates PyTorch jobs on GPUs, so that predictions can be judged against a rerun with the
change. It shares no code with the analysis, and its times are a model's, not measurements."""

import argparse
import gc
import json
from dataclasses import replace
from pathlib import Path

from gpu_cases import CASES, Case, scaled
from gpu_jobs import Job, simulate
from gpu_model import Scale
from kineto_writer import write_traces


def rank_set(text: str) -> frozenset[int]:
    spans = [part.split("-") for part in text.split(",")]
    return frozenset(rank for span in spans for rank in range(int(span[0]), int(span[-1]) + 1))


def scale(text: str) -> Scale:
    what, _, value = text.rpartition("=")
    factor, _, ranks = value.partition("@")
    if not what or not float(factor) >= 0:
        raise ValueError(text)
    return Scale(what, float(factor), rank_set(ranks) if ranks else None)


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def count(text: str) -> int:
    if int(text) < 2:
        raise ValueError(text)
    return int(text)


def describe(case: Case) -> dict[str, object]:
    fault = case.fault
    planted = fault and {"finding": fault.finding, "ranks": fault.ranks, "fix": fault.fix}
    return {"world_size": case.job.ranks, "fault": planted or "healthy"}


def changed_job(options: argparse.Namespace) -> Job:
    case = CASES[options.case]
    job = case.fault.fixed if options.fix and case.fault else case.job
    machine = replace(
        job.machine,
        bandwidth_gbs=job.machine.bandwidth_gbs * options.bandwidth,
        queue_depth=options.queue_depth or job.machine.queue_depth,
        host_syncs=not options.no_syncs,
        seed=options.seed,
    )
    job = replace(
        job,
        machine=machine,
        bucket_mb=options.bucket_mb or job.bucket_mb,
        steps=options.steps or job.steps,
        layers=options.layers or job.layers,
    )
    return scaled(job, *options.scale)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    verbs = parser.add_subparsers(dest="verb", required=True)
    verbs.add_parser("list", help="print the cases and their planted faults")
    add = verbs.add_parser("run", help="print the mean step, start to next start").add_argument
    add("case", choices=CASES, metavar="CASE")
    add("--out", type=Path, metavar="FOLDER", help="write a Kineto trace for each rank")
    add(
        "--scale",
        type=scale,
        action="append",
        default=[],
        metavar="WHAT=FACTOR[@RANKS]",
        help="communication, compute, host, data_loading, or part of a kernel's name",
    )
    add("--bandwidth", type=positive, default=1.0, metavar="FACTOR", help="latency stays")
    add("--no-syncs", action="store_true", help="no .item(), and no FSDP rate limiter")
    add("--fix", action="store_true", help="remove the planted fault, if there is one")
    add("--bucket-mb", type=positive, metavar="N", help="DDP's bucket_cap_mb")
    add("--no-wait-calls", action="store_true", help="hide cudaEventRecord, cudaStreamWaitEvent")
    add("--seed", type=int, default=0, metavar="N")
    add("--steps", type=count, metavar="N", help="captured steps")
    add("--layers", type=count, metavar="N")
    add("--queue-depth", type=count, metavar="N", help="launches that a stream can hold")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if options.verb == "list":
        print(json.dumps({name: describe(case) for name, case in CASES.items()}, indent=2))
        return
    gc.disable()  # Everything lives to the end, so collecting only costs time.
    run = simulate(changed_job(options))
    if options.out:
        write_traces(run, options.out, wait_calls=not options.no_wait_calls)
    print(json.dumps({"step_ns": run.step_ns}))


if __name__ == "__main__":
    main()
