"""Each of PyTorch's calls in terms of the library's. Profilers show them under these names."""

from collections.abc import Sequence

import torch
from torch import Tensor

from weft._collectives import Communicator
from weft.torch.buffers import Reduction, Staging, plain_buffer

Tensors = Sequence[Tensor]


def _require_one_for_each_rank(comm: Communicator, tensors: Tensors, call: str) -> None:
    if len(tensors) != comm.size:
        raise ValueError(f"{call} got a list of {len(tensors)} tensors for {comm.size} ranks.")


def _are_alike(tensors: Tensors) -> bool:
    return len({(tensor.numel(), tensor.dtype) for tensor in tensors}) == 1


def all_reduce(comm: Communicator, tensor: Tensor, reduction: Reduction) -> None:
    # The commonest call, and often a small one, so the usual case is spared the staging.
    if reduction.factor is None and (buffer := plain_buffer(tensor)):
        comm.all_reduce(buffer, buffer, reduction.op)
        return
    with Staging(tensor, reduction) as staged:
        comm.all_reduce(staged.source(tensor), staged.out(tensor), reduction.op)


def all_reduce_coalesced(comm: Communicator, tensors: Tensors, reduction: Reduction) -> None:
    for dtype in dict.fromkeys(tensor.dtype for tensor in tensors):
        alike = [tensor for tensor in tensors if tensor.dtype is dtype]
        with Staging(tensors[0], reduction) as staged:
            sources = [staged.source(tensor) for tensor in alike]
            outs = [staged.out(tensor) for tensor in alike]
            comm.all_reduce_coalesced(sources, outs, reduction.op)


def broadcast(comm: Communicator, tensor: Tensor, root: int) -> None:
    with Staging(tensor) as staged:
        buffer = staged.source(tensor) if comm.rank == root else staged.out(tensor)
        comm.broadcast(buffer, buffer, root)


def reduce(comm: Communicator, tensor: Tensor, root: int, reduction: Reduction) -> None:
    with Staging(tensor, reduction) as staged:
        source = staged.source(tensor)
        comm.reduce(source, staged.out(tensor) if comm.rank == root else source, root, reduction.op)


def all_gather(comm: Communicator, tensor: Tensor, outs: Tensors) -> None:
    _require_one_for_each_rank(comm, outs, "all_gather")
    with Staging(tensor) as staged:
        source = staged.source(tensor)
        if _are_alike(outs):
            comm.all_gather(source, staged.joined_out(outs))
        else:
            comm.all_to_all([source] * comm.size, [staged.out(out) for out in outs])


def all_gather_coalesced(comm: Communicator, tensors: Tensors, outs: Sequence[Tensors]) -> None:
    """`outs` has a list for each rank."""
    for tensor, *parts in zip(tensors, *outs, strict=True):
        all_gather(comm, tensor, parts)


def all_gather_single(comm: Communicator, tensors: Tensors, outs: Tensors) -> None:
    for tensor, out in zip(tensors, outs, strict=True):
        with Staging(tensors[0]) as staged:
            comm.all_gather(staged.source(tensor), staged.out(out))


def reduce_scatter(comm: Communicator, tensors: Tensors, out: Tensor, reduction: Reduction) -> None:
    _require_one_for_each_rank(comm, tensors, "reduce_scatter")
    with Staging(tensors[0], reduction) as staged:
        result = staged.out(out)
        if _are_alike(tensors):
            comm.reduce_scatter(staged.joined_source(tensors), result, reduction.op)
            return
        for root, tensor in enumerate(tensors):
            comm.reduce(staged.source(tensor), result, root, reduction.op)


def reduce_scatter_single(
    comm: Communicator, tensors: Tensors, outs: Tensors, reduction: Reduction
) -> None:
    for tensor, out in zip(tensors, outs, strict=True):
        with Staging(tensors[0], reduction) as staged:
            comm.reduce_scatter(staged.source(tensor), staged.out(out), reduction.op)


def gather(comm: Communicator, tensor: Tensor, outs: Tensors, root: int) -> None:
    with Staging(tensor) as staged:
        comm.gather(staged.source(tensor), [staged.out(out) for out in outs], root)


def gather_single(comm: Communicator, tensor: Tensor, out: Tensor, root: int) -> None:
    with Staging(tensor) as staged:
        source, parts = staged.source(tensor), []
        if comm.rank == root:
            if out.numel() != comm.size * tensor.numel():
                raise ValueError(
                    f"gather_single cannot put {comm.size} tensors of {tensor.numel()} elements "
                    f"into one of {out.numel()}."
                )
            address, _, dtype = staged.out(out)
            parts = [(address + i * tensor.nbytes, source[1], dtype) for i in range(comm.size)]
        comm.gather(source, parts, root)


def scatter(comm: Communicator, out: Tensor, tensors: Tensors, root: int) -> None:
    with Staging(out) as staged:
        comm.scatter([staged.source(tensor) for tensor in tensors], staged.out(out), root)


def all_to_all(comm: Communicator, tensors: Tensors, outs: Tensors) -> None:
    with Staging(tensors[0]) as staged:
        sources = [staged.source(tensor) for tensor in tensors]
        comm.all_to_all(sources, [staged.out(out) for out in outs])


def all_to_all_single(
    comm: Communicator,
    tensor: Tensor,
    out: Tensor,
    sent_rows: Sequence[int],
    received_rows: Sequence[int],
) -> None:
    def counts(rows: Sequence[int], whole: Tensor, count: int) -> list[int]:
        total = whole.size(0)
        if min(rows, default=0) < 0 or (sum(rows) != total if rows else total % comm.size != 0):
            parts = f"the splits {list(rows)}" if rows else f"{comm.size} equal parts"
            raise ValueError(f"all_to_all_single cannot divide {total} rows into {parts}.")
        return [part * count // max(total, 1) for part in rows]

    with Staging(tensor) as staged:
        source, result = staged.source(tensor), staged.out(out)
        sent, received = counts(sent_rows, tensor, source[1]), counts(received_rows, out, result[1])
        comm.all_to_all_single(source, result, sent, received)


# A message has a communicator of two ranks to itself, in which the sender comes first.


def send(comm: Communicator, tensor: Tensor) -> None:
    with Staging(tensor) as staged:
        comm.send(staged.source(tensor), 1)


def recv(comm: Communicator, tensor: Tensor) -> None:
    with Staging(tensor) as staged:
        comm.recv(staged.out(tensor), 0)


def barrier(comm: Communicator) -> None:
    comm.barrier()


def tensors_in(arguments: Sequence[object]) -> list[Tensor]:
    """All that a call's arguments hold, the first input first."""
    found: list[Tensor] = []
    for argument in arguments:
        if isinstance(argument, torch.Tensor):
            found.append(argument)
        elif isinstance(argument, list | tuple):
            found += tensors_in(argument)
    return found


def wait_for_pending(arguments: Sequence[object]) -> None:
    """For results of functional collectives, whose wait counts only on this thread and stream."""
    for tensor in tensors_in(arguments):
        if type(tensor) is not Tensor and hasattr(tensor, "trigger_wait"):
            tensor.trigger_wait()
