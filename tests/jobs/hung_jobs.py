"""Seeded random jobs with a planted fault, run until nothing moves, and the flight-recorder dumps
that their ranks would write. It shares nothing with weft's diagnosis.

A rank's stream posts its calls in order and waits for each at once, or a few calls later. A
collective finishes when all members have posted the same one, and a message when both ends have."""

import json
import math
import pickle
import random
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Series = tuple[int, tuple[int, ...]]  # A group, and a message's two ends

FAULTS = ("none", "absent", "dead", "skip", "extra", "swap", "op", "size", "type", "gpu", "error")
# "retiring" is the gloo that lists no members and never says "completed".
BACK_ENDS = ("gloo", "retiring", "nccl", "timed", "active-only", "aborted")
OPS = ("all_reduce", "all_reduce", "_all_gather_base", "_reduce_scatter_base", "broadcast")
TIMEOUT_MS = 600_000
START_NS = 1_800_000_000 * 10**9
TORCH_FRAME = {
    "name": "call",
    "filename": "/env/site-packages/torch/distributed/c10d.py",
    "line": 9,
}


@dataclass(frozen=True)
class Call:
    group: int
    op: str
    line: int
    elements: int = 1
    dtype: str = "Float"
    halves: tuple[tuple[str, int], ...] = ()  # Of messages: "send" or "recv", and the peer
    is_batch: bool = False
    lag: int = 0  # How many more calls the stream posts before it waits for this one


@dataclass
class Job:
    groups: list[tuple[str, list[int]]]
    programs: list[list[Call]]
    back_end: str = "nccl"
    fault: str = "none"
    culprit: int | None = None
    at: int = 0  # The fault's place in the culprit's program
    is_mesh: bool = False
    lost: int | None = None  # An innocent rank whose dump is missing
    posted: list[int] = field(default_factory=list)
    finished: list[set[int]] = field(default_factory=list)


def mesh_job(rng: random.Random, tp: int, dp: int, pp: int, steps: int, is_async: bool) -> Job:
    size = tp * dp * pp
    names = ("tp", "dp", "pp") if rng.random() < 0.7 else ("undefined",) * 3
    groups = [("default_pg", list(range(size)))]
    own: list[dict[str, int]] = [{} for _ in range(size)]
    for axis, name, count, stride in zip("tdp", names, (tp, dp, pp), (1, tp, tp * dp)):
        for first in (r for r in range(size) if r // stride % count == 0 and count > 1):
            groups.append((name, [first + i * stride for i in range(count)]))
            for rank in groups[-1][1]:
                own[rank][axis] = len(groups) - 1
    layer = [(rng.choice(OPS), 64 * rng.randint(1, 9)) for _ in range(rng.randint(1, 3))]
    buckets, micro_batches, is_batch = rng.randint(1, 3), rng.randint(1, 2), rng.random() < 0.5
    lag = rng.randint(0, 2) if is_async else 0
    has_world_call = rng.random() < 0.7
    programs = []
    for rank, axes in enumerate(own):
        stage, step = rank // (tp * dp), []
        for direction in (1, -1):
            for _ in range(micro_batches):
                if 0 <= stage - direction < pp:
                    half = ("recv", rank - direction * tp * dp)
                    step.append(Call(axes["p"], "", 10, 512, halves=(half,), is_batch=is_batch))
                if tp > 1:
                    step += [Call(axes["t"], op, 20 + i, n) for i, (op, n) in enumerate(layer)]
                if 0 <= stage + direction < pp:
                    half = ("send", rank + direction * tp * dp)
                    step.append(Call(axes["p"], "", 30, 512, "Float", (half,), is_batch, lag))
        if dp > 1:
            step += [Call(axes["d"], "all_reduce", 40, 4096 + i, lag=lag) for i in range(buckets)]
        if has_world_call:
            step.append(Call(0, "_all_gather_base", 50))
        programs.append(step * steps + [Call(0, "barrier", 60)])
    return Job(groups, programs, is_mesh=True)


def tangled_job(rng: random.Random, size: int, length: int, has_messages: bool) -> Job:
    """Groups that overlap at random, and calls in no pattern."""
    groups = [("default_pg", list(range(size)))]
    for _ in range(rng.randint(1, 8)):
        groups.append(("undefined", sorted(rng.sample(range(size), rng.randint(2, size)))))
    programs: list[list[Call]] = [[] for _ in range(size)]
    for line in range(length):
        group = rng.randrange(len(groups))
        members = groups[group][1]
        call = Call(group, rng.choice(OPS), line, 8 * rng.randint(1, 4))
        is_exchange = has_messages and rng.random() < 0.15
        for at, rank in enumerate(members):
            halves = (("send", members[(at + 1) % len(members)]), ("recv", members[at - 1]))
            programs[rank].append(
                replace(call, op="", halves=halves, is_batch=True) if is_exchange else call
            )
    return Job(groups, [own + [Call(0, "barrier", length)] for own in programs])


def plant(job: Job, rng: random.Random, fault: str) -> None:
    rank = rng.randrange(len(job.programs))
    own = job.programs[rank]
    places = list(range(len(own) // 3, len(own)))
    if fault in ("extra", "op", "size", "type"):
        places = [i for i in places if own[i].op not in ("", "barrier")]
    if fault == "swap":
        places = [i for i in places[:-1] if own[i].group != own[i + 1].group]
    if fault == "none" or not places:
        return
    at = rng.choice(places)
    job.fault, job.culprit, job.at = fault, rank, at
    call = own[at]
    other_op = "broadcast" if call.op == "all_reduce" else "all_reduce"
    own[at : at + 1] = {
        "skip": [],
        "extra": [call, call],
        "op": [replace(call, op=other_op, line=99)],
        "size": [replace(call, elements=call.elements + 1000)],
        "type": [replace(call, dtype="BFloat16")],
    }.get(fault, [call])
    if fault == "swap":
        own[at], own[at + 1] = own[at + 1], own[at]


def run(job: Job) -> None:
    size = len(job.programs)
    job.posted, job.finished = [0] * size, [set() for _ in range(size)]
    queues: dict[Series, dict[int, deque[int]]] = defaultdict(lambda: defaultdict(deque))
    parts_left: list[dict[int, int]] = [{} for _ in range(size)]
    runnable = deque(range(size))

    def match(series: Series, members: list[int]) -> None:
        waiting = queues[series]
        while len(waiting) == len(members):
            heads = [job.programs[rank][waiting[rank][0]] for rank in members]
            if len({(call.op, call.elements, call.dtype) for call in heads}) > 1:
                return
            for rank in members:
                index = waiting[rank].popleft()
                if not waiting[rank]:
                    del waiting[rank]
                parts_left[rank][index] -= 1
                if parts_left[rank][index] == 0:
                    del parts_left[rank][index]
                    job.finished[rank].add(index)
                runnable.append(rank)

    while runnable:
        rank = runnable.popleft()
        own = job.programs[rank]
        stops = rank == job.culprit and job.fault in ("absent", "dead", "gpu", "error")
        while (index := job.posted[rank]) < (job.at if stops else len(own)):
            if any(open_ + own[open_].lag < index for open_ in parts_left[rank]):
                break
            job.posted[rank] += 1
            call = own[index]
            parts_left[rank][index] = max(len(call.halves), 1)
            ends: list[tuple[int, ...]] = [
                (rank, peer) if way == "send" else (peer, rank) for way, peer in call.halves
            ]
            for pair in ends or [()]:
                queues[call.group, pair][rank].append(index)
                match((call.group, pair), list(pair) or job.groups[call.group][1])


def random_job(seed: int, most_ranks: int) -> Job:
    rng = random.Random(seed)
    fault = FAULTS[seed % len(FAULTS)]
    back_end = rng.choice(BACK_ENDS[2:5] if fault in ("gpu", "error") else BACK_ENDS)
    is_gpu = back_end not in BACK_ENDS[:2]
    if rng.random() < 0.35:
        size = rng.randint(max(3, most_ranks // 4), most_ranks)
        job = tangled_job(rng, size, rng.randint(12, 60), is_gpu)
    else:
        sizes = (1, 2, 3, 4, 8, 16, 32)
        shapes = [
            (tp, dp, pp) for tp in sizes for dp in sizes for pp in (sizes[:4] if is_gpu else (1,))
        ]
        shape = rng.choice(
            [s for s in shapes if max(2, most_ranks // 4) < math.prod(s) <= most_ranks]
        )
        job = mesh_job(rng, *shape, rng.randint(3, 6), is_gpu)
    job.back_end = back_end
    plant(job, rng, fault)
    run(job)
    if (
        job.culprit is not None
        and job.fault in ("absent", "op", "size", "type")
        and len(job.programs) > 4
        and rng.random() < 0.3
    ):
        peers = job.groups[job.programs[job.culprit][job.at].group][1]
        others = [rank for rank in range(len(job.programs) - 1) if rank != job.culprit]
        last_peers = job.groups[job.programs[job.culprit][job.at - 1].group][1]
        if back_end == "retiring" and len(last_peers) == 2:
            # The culprit would look just like a rank that timed out on a dead peer.
            others = [rank for rank in others if rank not in last_peers]
        others = [rank for rank in others if len(peers) > 3 or rank not in peers]
        job.lost = rng.choice(others) if others else None
    return job


def tensors_of(call: Call, members: int) -> Record:
    part, whole = [[call.elements]], [[call.elements * members]]
    return {
        "input_sizes": whole if "scatter" in call.op else part,
        "input_dtypes": [call.dtype],
        "output_sizes": whole if "gather" in call.op else part,
        "output_dtypes": [call.dtype],
    }


def config_of(job: Job, rank: int) -> Record:
    if job.back_end == "retiring":
        return {"": {"name": "", "desc": "", "ranks": "[]"}}
    return {
        str(index): {"name": str(index), "desc": description, "ranks": str(members)}
        for index, (description, members) in enumerate(job.groups)
        if rank in members
    }


def dump_of(job: Job, rank: int, ahead: int, ring: int, after_timeout: bool = False) -> Record:
    """`ahead` is how many calls the host has issued that the stream has yet to post."""
    own = job.programs[rank]
    is_culprit = rank == job.culprit
    is_gloo = job.back_end in BACK_ENDS[:2]
    issued = min(len(own), job.posted[rank] + (0 if is_gloo else ahead))
    if is_culprit and job.fault in ("absent", "dead"):
        issued = min(issued, job.at)
    if is_culprit and job.fault == "gpu":
        issued = max(issued, job.at + 1)
    # After a CUDA error, the events of the last calls that did finish cannot be read.
    unreadable = job.at - 2 if is_culprit and job.fault == "error" else len(own)
    groups = [index for index, (_, members) in enumerate(job.groups) if rank in members]
    frames: dict[int, list[Record]] = {}
    collectives: Counter[int] = Counter()
    messages: Counter[int] = Counter()
    status: dict[str, Record] = {}
    entries: list[Record] = []
    for index, call in enumerate(own[:issued]):
        description, members = job.groups[call.group]
        counter = messages if call.halves else collectives
        counter[call.group] += 1
        is_done = index in job.finished[rank] and index < unreadable
        created_ns = START_NS + index * 10**6
        state = (
            "started"
            if job.back_end == "timed" and index < min(job.posted[rank], unreadable)
            else "scheduled"
        )
        seen_ns = created_ns + 10**8 if is_done else None
        if job.back_end == "aborted" and after_timeout and not is_done:
            seen_ns = created_ns + TIMEOUT_MS * 10**6
        counters = status.setdefault(
            str(groups.index(call.group)),
            {"last_started_collective": -1, "last_completed_collective": -1},
        )
        counters["last_enqueued_collective"] = counter[call.group] - (job.back_end == "gloo")
        if is_done:
            counters["last_completed_collective"] = counters["last_enqueued_collective"]
        is_retiring = job.back_end == "retiring"
        names = [
            f"{way} {members.index(rank)}{'->' if way == 'send' else '<-'}{members.index(peer)}"
            for way, peer in call.halves
        ]
        names += ["coalesced"] if call.is_batch else [] if names else [call.op]
        for name in names:
            has_state = name == names[-1]
            shown_ns = seen_ns if has_state and not is_retiring else None
            entries.append(
                {
                    "frames": frames.setdefault(
                        call.line,
                        [TORCH_FRAME, {"name": "step", "filename": "train.py", "line": call.line}],
                    ),
                    "record_id": len(entries),
                    "pg_id": groups.index(call.group),
                    "process_group": (str(call.group), description),
                    "thread_name": "python",
                    "thread_id": "140379137354624",
                    "collective_seq_id": collectives[call.group],
                    "p2p_seq_id": messages[call.group],
                    "op_id": collectives[call.group] + messages[call.group],
                    "profiling_name": f"{'gloo' if is_gloo else 'nccl'}:{name}",
                    "time_created_ns": created_ns,
                    **{
                        key: [] if name == "coalesced" else value
                        for key, value in tensors_of(call, len(members)).items()
                    },
                    "state": "completed" if shown_ns else state if has_state else "scheduled",
                    "time_discovered_started_ns": None,
                    "time_discovered_completed_ns": shown_ns,
                    "retired": has_state and (is_done or (after_timeout and is_gloo)),
                    "timeout_ms": TIMEOUT_MS,
                    "is_p2p": bool(call.halves),
                }
            )
    entries = entries[-ring:]
    if job.back_end == "active-only":
        entries = [entry for entry in entries if entry["state"] != "completed"]
    config = config_of(job, rank)
    return {"version": "2.10", "pg_config": config, "pg_status": status, "entries": entries}


def as_json(dump: Record) -> bytes:
    for entry in dump["entries"]:
        del entry["frames"]
        for key in ("time_discovered_started_ns", "time_discovered_completed_ns"):
            entry[key] = entry[key] or 0
    for counters in dump["pg_status"].values():
        counters.update({key: str(value) for key, value in counters.items()})
    return json.dumps({key: dump[key] for key in sorted(dump) if dump[key] != []}).encode()


def write_dumps(job: Job, seed: int, folder: Path) -> None:
    rng = random.Random(seed)
    most_ahead = rng.choice((0, 3, 12))
    ring = rng.choice((2000, 2000, 48, 32))
    is_json = rng.random() < 0.3
    protocol = rng.choice((2, 2, 4))
    timed_out_share = rng.choice((0, 0.5, 1))
    for rank in range(len(job.programs)):
        if rank == job.lost or (rank == job.culprit and job.fault == "dead"):
            continue
        dump = dump_of(job, rank, rng.randint(0, most_ahead), ring, rng.random() < timed_out_share)
        content = as_json(dump) if is_json else pickle.dumps(dump, protocol)
        (folder / f"trace_{rank}{'.json' if is_json else ''}").write_bytes(content)
