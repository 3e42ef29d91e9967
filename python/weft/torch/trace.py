"""Puts the library's ranges, with their sizes, groups and chunks, into torch.profiler's trace.

The profiler sees only the threads that PyTorch starts, and has no call that adds an event. So each
call's ranges go into the trace's metadata as a list of Chrome events, which weft's reader knows.
"""

import itertools
import json
import os
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.autograd import profiler

from weft._collectives import Communicator
from weft.torch.calls import tensors_in
from weft.torch.connection import Connection

_lists = itertools.count()


def operator_range(
    name: str, arguments: Sequence[object], group: str, ranks: Sequence[int]
) -> AbstractContextManager[None]:
    """The call as an operator of the issuing thread. record_shapes adds its shapes and group."""
    details = {"group": group, "group_ranks": str(list(ranks))}
    made: AbstractContextManager[None]
    made = torch._C._profiler._RecordFunctionFast(f"weft::{name}", tensors_in(arguments), details)
    return made


def traced(call: Callable[..., None], connection: Connection) -> Callable[..., None]:
    """Wraps a call that is being issued now, and may run later on another thread."""
    issuer, issued_ns = threading.get_native_id(), time.time_ns()
    if connection.gpu < 0 and (rate := connection.options.paced_link_bytes_per_s):
        torch.autograd._add_metadata_json("weftPacedLink", f'"{rate / 1e6:g} MB/s"')

    def run(comm: Communicator, *arguments: Any) -> None:
        comm.keep_ranges()
        try:
            call(comm, *arguments)
        finally:
            ranges = comm.take_ranges()
            # Where it was issued, as a range that only queues work: what a GPU call's range is.
            issues = [
                (name, "weft_call", issuer, issued_ns, issued_ns + 1, args)
                for name, _, thread, _, _, args in ranges
                if name == args.get("op") and thread != issuer
            ]
            if profiler._is_profiler_enabled:
                events = ",".join(_event(*one, connection.name) for one in issues + ranges)
                torch.autograd._add_metadata_json(f"weftEvents{next(_lists)}", f"[{events}]")

    return run


def _event(
    name: str,
    category: str,
    thread: int,
    start_ns: int,
    end_ns: int,
    args: dict[str, int | str],
    group: str,
) -> str:
    fields = {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": os.getpid(),
        "tid": thread,
        "dur": (end_ns - start_ns) / 1000,
        "args": {"communicator": group, **args},
    }
    # A float cannot hold the time since 1970 to the nanosecond.
    return f'{json.dumps(fields)[:-1]}, "ts": {start_ns // 1000}.{start_ns % 1000:03}}}'
