"""Turns tensors of any layout and type into the library's contiguous buffers, and back."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.distributed import ReduceOp

from weft._collectives import DTYPES, REDUCE_OPS

Buffer = tuple[int, int, int]
"""The address, the count and the library's number for the type."""

TYPE_NUMBERS: dict[torch.dtype, int] = {getattr(torch, name): n for name, n in DTYPES.items()}
_BYTE = DTYPES["uint8"]

# Types that the library does not reduce, and one that holds all of their values.
_WIDER = {
    torch.int16: torch.int32,
    torch.uint16: torch.int32,
    torch.uint32: torch.int64,
    torch.float8_e4m3fn: torch.float32,
    torch.float8_e4m3fnuz: torch.float32,
    torch.float8_e5m2: torch.float32,
    torch.float8_e5m2fnuz: torch.float32,
}
_REDUCIBLE = TYPE_NUMBERS.keys() - _WIDER.keys()

# Other subclasses, such as the result of a functional collective, may own no memory.
_PLAIN_CLASSES = (Tensor, torch.nn.Parameter)


class Reduction(NamedTuple):
    """The library's number for the op, and PREMUL_SUM's factor."""

    op: int
    factor: float | Tensor | None = None


_SUM = Reduction(REDUCE_OPS["sum"])
_AVG = Reduction(REDUCE_OPS["avg"])

# By hash, which names the kind, and is several times quicker to get than ReduceOp.op.
_REDUCTIONS = {
    hash(ReduceOp(kind)): Reduction(REDUCE_OPS[name])
    for kind, name in (
        (ReduceOp.SUM, "sum"),
        (ReduceOp.AVG, "avg"),
        (ReduceOp.PRODUCT, "prod"),
        (ReduceOp.MIN, "min"),
        (ReduceOp.MAX, "max"),
        (ReduceOp.BAND, "band"),
        (ReduceOp.BOR, "bor"),
        (ReduceOp.BXOR, "bxor"),
    )
}


def reduction_of(op: ReduceOp) -> Reduction:
    if known := _REDUCTIONS.get(hash(op)):
        return known
    kind, factor = op.__getstate__()
    if kind != ReduceOp.PREMUL_SUM or factor is None:
        raise ValueError(f"weft has no reduction {kind}.")
    return Reduction(_SUM.op, factor)


def plain_buffer(tensor: Tensor) -> Buffer | None:
    """The tensor's own memory, if the library can reduce it as it is."""
    dtype = tensor.dtype
    if dtype in _REDUCIBLE and _is_plain(tensor):
        return tensor.data_ptr(), tensor.numel(), TYPE_NUMBERS[dtype]
    return None


def _is_plain(tensor: Tensor) -> bool:
    return (
        type(tensor) in _PLAIN_CLASSES
        and tensor.layout is torch.strided
        and tensor.is_contiguous()
        and not (tensor.is_conj() or tensor.is_neg())
    )


class Staging:
    """The buffers of one call, as a context manager.

    A tensor that the library cannot use as it is gets a copy, which lives until the block ends. An
    output's is then copied back. On a GPU all of that is queued on the current stream.
    """

    __slots__ = ("_copies", "_device", "_reduction", "_results")

    def __init__(self, like: Tensor, reduction: Reduction | None = None) -> None:
        self._device = like.device
        self._reduction = reduction
        self._copies: list[Tensor] = []
        self._results: list[tuple[Tensor, Tensor]] = []

    def __enter__(self) -> "Staging":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        for tensor, copy in self._results if failure is None else ():
            # The only mode in which every tensor may be written: parameters, and those made in it.
            with torch.inference_mode():
                tensor.copy_(copy)

    def source(self, tensor: Tensor) -> Buffer:
        dtype = self._check(tensor)
        factor = self._reduction.factor if self._reduction else None
        if dtype is tensor.dtype and factor is None and _is_plain(tensor):
            return self._buffer(tensor)
        copy = self.temporary(tensor.shape, dtype).copy_(tensor.detach())
        return self._buffer(copy if factor is None else copy.mul_(factor))

    def joined_source(self, tensors: Sequence[Tensor]) -> Buffer:
        for tensor in tensors:
            self._check(tensor)
        self._copies.append(torch.cat([tensor.detach().reshape(-1) for tensor in tensors]))
        return self.source(self._copies[-1])

    def out(self, tensor: Tensor) -> Buffer:
        dtype = self._check(tensor)
        if dtype is tensor.dtype and _is_plain(tensor):
            return self._buffer(tensor)
        copy = self.temporary(tensor.shape, dtype)
        self._results.append((tensor, copy))
        return self._buffer(copy)

    def joined_out(self, tensors: Sequence[Tensor]) -> Buffer:
        """For tensors of one size and type."""
        joined = self.temporary((len(tensors), tensors[0].numel()), tensors[0].dtype)
        for tensor, part in zip(tensors, joined, strict=True):
            self._check(tensor)
            self._results.append((tensor, part.view(tensor.shape)))
        return self._buffer(joined)

    def temporary(self, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        self._copies.append(torch.empty(shape, dtype=dtype, device=self._device))
        return self._copies[-1]

    def _check(self, tensor: Tensor) -> torch.dtype:
        """Returns the type that it travels in."""
        if tensor.device != self._device:
            raise ValueError(f"one call has tensors on {self._device} and on {tensor.device}.")
        if tensor.layout is not torch.strided:
            raise ValueError(f"weft takes no {tensor.layout} tensors. Call to_dense() first.")
        dtype = tensor.dtype
        if self._reduction is None or dtype in _REDUCIBLE:
            return dtype
        if dtype in _WIDER:
            return _WIDER[dtype]
        if dtype.is_complex and self._reduction.op in (_SUM.op, _AVG.op):
            return dtype
        raise ValueError(f"weft cannot reduce {dtype} in that way. Convert the tensor first.")

    @staticmethod
    def _buffer(tensor: Tensor) -> Buffer:
        dtype = tensor.dtype
        if dtype in TYPE_NUMBERS:
            return tensor.data_ptr(), tensor.numel(), TYPE_NUMBERS[dtype]
        if dtype.is_complex:
            return tensor.data_ptr(), 2 * tensor.numel(), TYPE_NUMBERS[dtype.to_real()]
        return tensor.data_ptr(), tensor.nbytes, _BYTE
