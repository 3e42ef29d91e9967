"""The process group behind `init_process_group("weft")`.

It is written in Python, on PyTorch's Python interface, so that one build serves many releases.
"""

import warnings
import weakref
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, NoReturn

import torch
import torch.distributed as dist
from torch import Tensor
from torch.autograd import profiler

from weft.torch import calls, trace
from weft.torch.buffers import Reduction, reduction_of
from weft.torch.connection import Connection
from weft.torch.cuda_queue import CudaQueue
from weft.torch.host_queue import FINISHED, HostQueue
from weft.torch.options import Options

BACKEND = "weft"

Queue = HostQueue | CudaQueue
Route = tuple[int, int, int]
"""A message's sender, receiver and tag."""
Tensors = list[Tensor]


def _only(tensors: Any) -> Any:
    """PyTorch passes a list with an entry for each of a rank's devices, of which there is one."""
    if isinstance(tensors, Tensor):
        return tensors
    if len(tensors) != 1:
        raise ValueError(f"weft takes one tensor for each rank, not a list of {len(tensors)}.")
    return tensors[0]


# Options may be left out, or be just the op or the root. Before 2.8 most have no asyncOp.


def _is_async(opts: Any) -> bool:
    return getattr(opts, "asyncOp", True)


def _reduction(opts: Any) -> Reduction:
    op = getattr(opts, "reduceOp", None)
    if op is None:
        op = opts if isinstance(opts, dist.ReduceOp) else dist.ReduceOp(opts or dist.ReduceOp.SUM)
    return reduction_of(op)


def _root(opts: Any) -> int:
    return int(getattr(opts, "rootRank", opts or 0))


def _close(queues: dict[Any, Queue], reason: str) -> None:
    for queue in list(queues.values()):
        queue.close(reason)


class ProcessGroupWeft(dist.ProcessGroup):  # type: ignore[misc]
    """It has a communicator for each kind of device, and one for each route of its messages.

    Messages thus progress whatever else is under way, in whichever order two ranks post them.
    """

    # PyTorch asks a group's back end about these. This group is its own.
    supports_splitting = False
    supports_coalescing = False
    supports_time_estimate = False

    def __init__(
        self,
        store: dist.Store,
        name: str,
        rank: int,
        global_ranks: Sequence[int],
        timeout: timedelta,
        options: Options,
    ) -> None:
        super().__init__(rank, len(global_ranks))
        self.options = options
        self._store = store
        self._name = name
        self._description = ""
        self._global_ranks = list(global_ranks)
        self._timeout = timeout
        self._ending: str | None = None
        self._queues: dict[tuple[bool, Route | None], Queue] = {}
        self._host = self._add_queue(torch.device("cpu"), None)
        self._host.connection.open()
        # Also at exit, where a thread that is still in a call would crash the interpreter.
        weakref.finalize(self, _close, self._queues, "its process left a call unfinished.")

    def submit(
        self,
        call: Callable[..., None],
        arguments: Sequence[Any],
        results: Sequence[Tensor],
        is_async: bool,
        like: Tensor | None,
        route: Route | None = None,
    ) -> dist.Work:
        """Issues `call(communicator, *arguments)` for the device of `like`."""
        if route is None and (like is None or like.is_cpu):
            queue = self._host
        else:
            assert like is not None
            queue = self._queue_for(like.device, route)
        if not profiler._is_profiler_enabled:
            return queue.submit(call, arguments, results, is_async)
        to = queue.connection
        with trace.operator_range(call.__name__, arguments, self._name, to.global_ranks):
            return queue.submit(trace.traced(call, to), arguments, results, is_async)

    def _queue_for(self, device: torch.device, route: Route | None) -> Queue:
        if device.type not in ("cpu", "cuda"):
            raise ValueError(f"weft takes CPU and CUDA tensors, not those on {device}.")
        queue = self._queues.get((device.type == "cuda", route)) or self._add_queue(device, route)
        if device.type == "cuda" and device.index != queue.connection.gpu:
            raise ValueError(
                f"this rank's calls in the group have used cuda:{queue.connection.gpu}, and now "
                f"{device}. Keep a rank's tensors on one GPU, or make a group for each."
            )
        return queue

    def _add_queue(self, device: torch.device, route: Route | None) -> Queue:
        if self._ending is not None:
            raise dist.DistBackendError(self._ending)
        on_gpu = device.type == "cuda"
        name, rank, ranks = self._name, self.rank(), self._global_ranks
        if route is not None:
            sender, receiver, tag = route
            rank, ranks = int(rank == receiver), [ranks[sender], ranks[receiver]]
            name += f" from {ranks[0]} to {ranks[1]}" + (f" tag {tag}" if tag else "")
        store = dist.PrefixStore(f"{name} {device.type}", self._store)
        # A trace has two sequences of calls here. PyTorch's name goes to the likely main one.
        if on_gpu != (torch.version.cuda is not None):
            name += f" {device.type}"
        gpu = device.index if on_gpu else -1
        connection = Connection(store, name, rank, ranks, gpu, self._timeout, self.options)
        queue: Queue = (
            CudaQueue(connection, for_messages=route is not None)
            if on_gpu
            else HostQueue(connection)
        )
        self._queues[on_gpu, route] = queue
        return queue

    # Collectives.

    def allreduce(self, tensors: Tensors, opts: Any = None) -> dist.Work:
        tensor = _only(tensors)
        arguments = (tensor, _reduction(opts))
        return self.submit(calls.all_reduce, arguments, (tensor,), _is_async(opts), tensor)

    def allreduce_coalesced(self, tensors: Tensors, opts: Any = None) -> dist.Work:
        return self._collective(
            calls.all_reduce_coalesced, tensors, opts, tensors, _reduction(opts)
        )

    def broadcast(self, tensors: Tensors, opts: Any = None) -> dist.Work:
        tensor = _only(tensors)
        return self._collective(calls.broadcast, [tensor], opts, tensor, _root(opts))

    def reduce(self, tensors: Tensors, opts: Any) -> dist.Work:
        tensor = _only(tensors)
        arguments = (tensor, opts.rootRank, _reduction(opts))
        return self._collective(calls.reduce, [tensor], opts, *arguments)

    def allgather(self, outs: Any, tensors: Tensors, opts: Any = None) -> dist.Work:
        parts = outs if isinstance(tensors, Tensor) else _only(outs)
        return self._collective(calls.all_gather, parts, opts, _only(tensors), parts)

    def allgather_coalesced(
        self, outs: list[Tensors], tensors: Tensors, opts: Any = None
    ) -> dist.Work:
        results = calls.tensors_in(outs)
        return self._collective(calls.all_gather_coalesced, results, opts, tensors, outs)

    def all_gather_single(self, out: Tensor, tensor: Tensor, opts: Any = None) -> dist.Work:
        return self._collective(calls.all_gather_single, [out], opts, [tensor], [out])

    def all_gather_single_coalesced(
        self, outs: Tensors, tensors: Tensors, opts: Any = None
    ) -> dist.Work:
        return self._collective(calls.all_gather_single, outs, opts, tensors, outs)

    def reduce_scatter(self, outs: Tensors, tensors: list[Tensors], opts: Any = None) -> dist.Work:
        arguments = (_only(tensors), _only(outs), _reduction(opts))
        return self._collective(calls.reduce_scatter, outs, opts, *arguments)

    def reduce_scatter_single(self, out: Tensor, tensor: Tensor, opts: Any = None) -> dist.Work:
        return self.reduce_scatter_single_coalesced([out], [tensor], opts)

    def reduce_scatter_single_coalesced(
        self, outs: Tensors, tensors: Tensors, opts: Any = None
    ) -> dist.Work:
        arguments = (tensors, outs, _reduction(opts))
        return self._collective(calls.reduce_scatter_single, outs, opts, *arguments)

    def gather(self, outs: list[Tensors], tensors: Tensors, opts: Any = None) -> dist.Work:
        parts = _only(outs) if outs else []
        return self._collective(calls.gather, parts, opts, _only(tensors), parts, _root(opts))

    def gather_single(self, out: Tensor, tensor: Tensor, opts: Any = None) -> dist.Work:
        return self._collective(calls.gather_single, [out], opts, tensor, out, _root(opts))

    def scatter(self, outs: Tensors, tensors: list[Tensors], opts: Any = None) -> dist.Work:
        parts = _only(tensors) if tensors else []
        return self._collective(calls.scatter, outs, opts, _only(outs), parts, _root(opts))

    def alltoall(self, outs: Tensors, tensors: Tensors, opts: Any = None) -> dist.Work:
        return self._collective(calls.all_to_all, outs, opts, tensors, outs)

    def all_to_all_single(
        self,
        out: Tensor,
        tensor: Tensor,
        received_rows: Sequence[int],
        sent_rows: Sequence[int],
        opts: Any = None,
    ) -> dist.Work:
        arguments = (tensor, out, list(sent_rows), list(received_rows))
        return self._collective(calls.all_to_all_single, [out], opts, *arguments)

    def barrier(self, opts: Any = None) -> dist.Work:
        """The ranks meet on the host, once their GPUs have ended the group's collectives."""
        if on_gpu := self._queues.get((True, None)):
            on_gpu.finish()
        timeout = getattr(opts, "timeout", timedelta(0))
        if _is_async(opts) or timeout <= timedelta(0):
            return self.submit(calls.barrier, (), (), _is_async(opts), None)
        self.submit(calls.barrier, (), (), True, None).wait(timeout)
        return FINISHED

    def _collective(
        self, call: Callable[..., None], results: Tensors, opts: Any, *arguments: Any
    ) -> dist.Work:
        first = arguments[0]
        if not isinstance(first, Tensor) and not first:
            raise ValueError(f"{call.__name__} got an empty list of tensors.")
        like = first if isinstance(first, Tensor) else first[0]
        return self.submit(call, arguments, results, _is_async(opts), like)

    # The names of releases before 2.13.
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single

    # Messages.

    def send(self, tensors: Tensors, dst: int, tag: int = 0) -> dist.Work:
        return self._message(calls.send, _only(tensors), self.rank(), dst, tag)

    def recv(self, tensors: Tensors, src: int, tag: int = 0) -> dist.Work:
        return self._message(calls.recv, _only(tensors), src, self.rank(), tag)

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> NoReturn:
        raise ValueError("weft, like NCCL, cannot receive from any rank. Pass src.")

    def _message(
        self, call: Callable[..., None], tensor: Tensor, sender: int, receiver: int, tag: int
    ) -> dist.Work:
        if sender == receiver or not (0 <= sender < self.size() and 0 <= receiver < self.size()):
            raise ValueError(
                f"a message goes between two of the group's {self.size()} ranks, and not from "
                f"{sender} to {receiver}."
            )
        # On GPUs, where a communicator is costly, tags are ignored as they are by NCCL.
        route = (sender, receiver, tag if tensor.is_cpu else 0)
        return self.submit(call, (tensor,), (tensor,), True, tensor, route)

    # Its end.

    def shutdown(self) -> None:
        """Collectives finish first. A message that still waits for its other end is aborted."""
        try:
            for (_, route), queue in self._queues.items():
                if route is None:
                    queue.finish()
        except dist.DistBackendError:
            pass  # A failed group can still be destroyed.
        finally:
            self._ending = f"the process group {self._name} has been destroyed."
            _close(self._queues, self._ending)

    def abort(self) -> None:
        self._ending = f"the process group {self._name} was aborted."
        for queue in self._queues.values():
            queue.connection.abort(self._ending)

    # What PyTorch would ask the group's back ends.

    def getBackendName(self) -> str:
        return BACKEND

    def getGroupName(self) -> str:
        return self._name

    def setGroupName(self, name: str) -> None:
        self._name = name

    def getGroupDesc(self) -> str:
        return self._description

    def setGroupDesc(self, description: str) -> None:
        self._description = description

    def set_timeout(self, timeout: timedelta) -> None:
        message = f"a weft group keeps the timeout that it was made with, {self._timeout}."
        warnings.warn(message, stacklevel=3)

    def get_group_store(self) -> dist.Store:
        return self._store

    def _get_backend(self, device: torch.device) -> "ProcessGroupWeft":
        return self

    @property
    def _device_types(self) -> list[torch.device]:
        # None while the group is being made: for any, newer releases attach a flight recorder,
        # which fails without a back end in C++.
        if self not in dist.distributed_c10d._world.pg_map:
            return []
        return [torch.device("cpu"), *([torch.device("cuda")] if torch.version.cuda else [])]


def create_group(settings: Any, options: object) -> ProcessGroupWeft:
    """What Backend.register_backend calls, on each member of a new group."""
    if options is None:
        world = dist.group.WORLD
        options = world.options if isinstance(world, ProcessGroupWeft) else Options()
    if not isinstance(options, Options):
        raise TypeError(f"pg_options must be a weft.torch.Options, not {type(options).__name__}.")
    return ProcessGroupWeft(
        settings.store,
        settings.group_id,
        settings.group_rank,
        settings.global_ranks_in_group or range(settings.group_size),
        settings.timeout,
        options,
    )


def group_named(name: str) -> ProcessGroupWeft:
    group = dist.distributed_c10d._resolve_process_group(name)
    if not isinstance(group, ProcessGroupWeft):
        raise ValueError(
            f"weft's fused ops need a group of its own, and {name!r} uses "
            f'{dist.get_backend(group)}. Make one with new_group(ranks, backend="weft").'
        )
    return group
