"""The two fused ops for 16, 32 and 64-bit floats, as custom ops.

Their arguments are those of torch.ops.symm_mem. Each one's backward pass is the other.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from weft._collectives import FUSED_PATHS, REDUCE_OPS, Communicator
from weft.torch.buffers import TYPE_NUMBERS, Buffer, Staging
from weft.torch.group import group_named
from weft.torch.options import Options

library = torch.library.Library("weft", "DEF")
library.define(
    "fused_all_gather_matmul(Tensor A, Tensor[] Bs, int gather_dim, str group_name, *, "
    "bool return_A=True) -> (Tensor?, Tensor[])"
)
library.define(
    "fused_matmul_reduce_scatter(Tensor A, Tensor B, str reduce_op, int scatter_dim, "
    "str group_name) -> Tensor"
)


def fused_all_gather_matmul(
    A: Tensor, Bs: Sequence[Tensor], gather_dim: int, group_name: str, *, return_A: bool = True
) -> tuple[Tensor | None, list[Tensor]]:
    """Gathers A along `gather_dim`, and multiplies its parts by each B as they arrive.

    Returns the gathered A, and the products. With `return_A=False` the first is None, and the
    backward pass gathers A again instead of keeping it. `group_name` is a group's `.group_name`.
    """
    op = torch.ops.weft.fused_all_gather_matmul.default
    A, *cast = _autocast(A, *Bs)
    gathered, products = op(A, cast, gather_dim, group_name, return_A=return_A)
    return gathered, products


def fused_matmul_reduce_scatter(
    A: Tensor, B: Tensor, reduce_op: str, scatter_dim: int, group_name: str
) -> Tensor:
    """This rank's slice, along `scatter_dim`, of the "sum" or "avg" of all ranks' `A @ B`.

    Parts of the product travel while others are computed.
    """
    op = torch.ops.weft.fused_matmul_reduce_scatter.default
    result: Tensor = op(*_autocast(A, B), reduce_op, scatter_dim, group_name)
    return result


def _autocast(*operands: Tensor) -> Sequence[Tensor]:
    """As for the `@` that a fused op replaces."""
    device = operands[0].device.type
    if device == "meta" or not torch.is_autocast_enabled(device):
        return operands
    dtype = torch.get_autocast_dtype(device)
    return [one if one.dtype is torch.float64 else one.to(dtype) for one in operands]


# Shapes. The real ops start from these empty results too.


def dim_within(dim: int, A: Tensor) -> int:
    if A.dim() < 2 or not -A.dim() <= dim < A.dim():
        raise ValueError(f"A has the shape {list(A.shape)}, but needs 2 dimensions, and dim {dim}.")
    return dim % len(A.shape)


def product_shape(a_shape: Sequence[int], B: Tensor) -> list[int]:
    if B.dim() != 2 or B.shape[0] != a_shape[-1]:
        raise ValueError(f"cannot multiply A of shape {list(a_shape)} by B of {list(B.shape)}.")
    return [*a_shape[:-1], B.shape[1]]


def gathered_shape(A: Tensor, dim: int, group_name: str) -> list[int]:
    shape = list(A.shape)
    shape[dim_within(dim, A)] *= group_named(group_name).size()
    return shape


def scattered_shape(A: Tensor, B: Tensor, reduce_op: str, dim: int, group_name: str) -> list[int]:
    if reduce_op not in ("sum", "avg"):
        raise ValueError(f'reduce_op is "sum" or "avg", not {reduce_op!r}.')
    dim, ranks = dim_within(dim, A), group_named(group_name).size()
    shape = product_shape(A.shape, B)
    if shape[dim] % ranks != 0:
        raise ValueError(f"a product of shape {shape} has no {ranks} equal parts along dim {dim}.")
    shape[dim] //= ranks
    return shape


def _require_one_type(A: Tensor, Bs: Sequence[Tensor]) -> None:
    for B in Bs:
        if (B.dtype, B.device) != (A.dtype, A.device):
            raise ValueError(f"A is {A.dtype} on {A.device}, but B is {B.dtype} on {B.device}.")


def _empty_gather(
    A: Tensor, Bs: list[Tensor], gather_dim: int, group_name: str, *, return_A: bool = True
) -> tuple[Tensor | None, list[Tensor]]:
    _require_one_type(A, Bs)
    shape = gathered_shape(A, gather_dim, group_name)
    products = [A.new_empty(product_shape(shape, B)) for B in Bs]
    return A.new_empty(shape) if return_A else None, products


def _empty_scatter(
    A: Tensor, B: Tensor, reduce_op: str, scatter_dim: int, group_name: str
) -> Tensor:
    _require_one_type(A, [B])
    return A.new_empty(scattered_shape(A, B, reduce_op, scatter_dim, group_name))


# The forward passes.

_TYPES = {number: dtype for dtype, number in TYPE_NUMBERS.items()}
_Matrix = tuple[memoryview, int, int, int, int]


class _Weights:
    """The Bs as the library takes them, and the GEMM that reads them.

    On the CPU that is PyTorch's, with its threads, and it reads a B of any strides where it is. The
    library then only computes addresses within B, so it gets memory that nobody touches.
    """

    def __init__(self, staged: Staging, Bs: Sequence[Tensor]) -> None:
        self._Bs = Bs
        self.buffers: list[tuple[Buffer, Sequence[int]]] = [
            (staged.source(staged.temporary(B.shape, B.dtype) if B.is_cpu else B), B.shape)
            for B in Bs
        ]

    def fusion(self, options: Options) -> Any:
        on_cpu = all(B.is_cpu for B in self._Bs)
        return FUSED_PATHS[options.fused_path], options.chunks, self._gemm if on_cpu else None

    def _gemm(self, a_matrix: _Matrix, b_address: int, c_matrix: _Matrix, accumulate: bool) -> None:
        a, c = self._tensor(a_matrix), self._tensor(c_matrix)
        b = self._part(b_address, a.shape[1], c.shape[1])
        with torch.autocast("cpu", enabled=False):
            if c.dtype is not a.dtype:  # 16-bit products are summed in float32.
                a, b = a.to(c.dtype), b.to(c.dtype)
            if accumulate:
                c.addmm_(a, b)
            else:
                torch.mm(a, b, out=c)

    def _part(self, address: int, rows: int, columns: int) -> Tensor:
        for B, ((start, count, _), _) in zip(self._Bs, self.buffers, strict=True):
            index = (address - start) // B.element_size()
            if 0 <= index < count:
                row, column = divmod(index, B.shape[1])
                return B.detach()[row : row + rows, column : column + columns]
        return self._Bs[0].new_empty(0, columns)  # Only a B without rows has no address.

    @staticmethod
    def _tensor(matrix: _Matrix) -> Tensor:
        memory, rows, columns, stride, number = matrix
        if not memory:
            return torch.empty(rows, columns, dtype=_TYPES[number], device="cpu")
        flat = torch.frombuffer(memory, dtype=_TYPES[number])
        return flat.as_strided((rows, columns), (stride, 1))


def all_gather_matmul(
    comm: Communicator,
    A: Tensor,
    Bs: list[Tensor],
    gathered: Tensor | None,
    products: list[Tensor],
    dim: int,
    options: Options,
) -> None:
    with Staging(A) as staged:
        weights = _Weights(staged, Bs)
        comm.all_gather_matmul(
            (staged.source(A), A.shape),
            weights.buffers,
            [(staged.out(product), product.shape) for product in products],
            dim,
            None if gathered is None else (staged.out(gathered), gathered.shape),
            weights.fusion(options),
        )


def matmul_reduce_scatter(
    comm: Communicator, A: Tensor, B: Tensor, out: Tensor, dim: int, op: str, options: Options
) -> None:
    with Staging(A) as staged:
        weights = _Weights(staged, [B])
        comm.matmul_reduce_scatter(
            (staged.source(A), A.shape),
            weights.buffers[0],
            (staged.out(out), out.shape),
            dim,
            REDUCE_OPS[op],
            weights.fusion(options),
        )


def _gather(
    A: Tensor, Bs: list[Tensor], gather_dim: int, group_name: str, *, return_A: bool = True
) -> tuple[Tensor | None, list[Tensor]]:
    gathered, products = _empty_gather(A, Bs, gather_dim, group_name, return_A=return_A)
    group = group_named(group_name)
    arguments = (A, Bs, gathered, products, dim_within(gather_dim, A), group.options)
    group.submit(all_gather_matmul, arguments, (), False, A)
    return gathered, products


def _scatter(A: Tensor, B: Tensor, reduce_op: str, scatter_dim: int, group_name: str) -> Tensor:
    out = _empty_scatter(A, B, reduce_op, scatter_dim, group_name)
    group = group_named(group_name)
    arguments = (A, B, out, dim_within(scatter_dim, A), reduce_op, group.options)
    group.submit(matmul_reduce_scatter, arguments, (), False, A)
    return out


# The backward passes. All ranks must need the same gradients.


def gather_along(shard: Tensor, dim: int, group_name: str) -> Tensor:
    ranks, ops = group_named(group_name).size(), torch.ops._c10d_functional
    joined: Tensor = ops.wait_tensor(
        ops.all_gather_into_tensor(shard.contiguous(), ranks, group_name)
    )
    return joined if dim == 0 else torch.cat(joined.chunk(ranks), dim)


def scatter_along(whole: Tensor, dim: int, group_name: str) -> Tensor:
    ranks, ops = group_named(group_name).size(), torch.ops._c10d_functional
    parts = whole.contiguous() if dim == 0 else torch.cat(whole.chunk(ranks, dim))
    part: Tensor = ops.wait_tensor(ops.reduce_scatter_tensor(parts, "sum", ranks, group_name))
    return part


def weight_gradient(A: Tensor, product_gradient: Tensor, B: Tensor) -> Tensor:
    """With B's layout, so that a transposed weight's gradient needs no copy."""
    a, c = A.flatten(0, -2), product_gradient.flatten(0, -2)
    return a.t() @ c if B.is_contiguous() else (c.t() @ a).t()


def _keep_gather(ctx: Any, inputs: Any, keyword_only_inputs: Any, output: Any) -> None:
    A, Bs, dim, ctx.group_name = inputs
    ctx.dim, ctx.has_gathered = dim_within(dim, A), output[0] is not None
    ctx.save_for_backward(output[0] if ctx.has_gathered else A, *Bs)
    ctx.set_materialize_grads(False)


def _gather_backward(ctx: Any, of_gathered: Tensor | None, of_products: list[Tensor | None]) -> Any:
    A, *Bs = ctx.saved_tensors
    used = [(i, of) for i, of in enumerate(of_products) if of is not None]
    of_A = None
    if ctx.needs_input_grad[0]:
        if used:
            # Several products become one, so that A's gradient travels once.
            left = torch.cat([of for _, of in used], -1) if len(used) > 1 else used[0][1]
            right = torch.cat([Bs[i] for i, _ in used], 1) if len(used) > 1 else Bs[used[0][0]]
            of_A = fused_matmul_reduce_scatter(left, right.t(), "sum", ctx.dim, ctx.group_name)
        if of_gathered is not None:
            part = scatter_along(of_gathered, ctx.dim, ctx.group_name)
            of_A = part if of_A is None else of_A + part
    of_Bs: list[Tensor | None] = [None] * len(Bs)
    wanted = [(i, of) for i, of in used if ctx.needs_input_grad[1][i]]
    if wanted and not ctx.has_gathered:
        A = gather_along(A, ctx.dim, ctx.group_name)
    for i, of in wanted:
        of_Bs[i] = weight_gradient(A, of, Bs[i])
    return of_A, of_Bs, None, None


def _keep_scatter(ctx: Any, inputs: Any, output: Any) -> None:
    A, B, ctx.reduce_op, dim, ctx.group_name = inputs
    ctx.dim = dim_within(dim, A)
    ctx.save_for_backward(A, B)


def _scatter_backward(ctx: Any, of_out: Tensor) -> Any:
    A, B = ctx.saved_tensors
    needs_A, needs_B = ctx.needs_input_grad[:2]
    if ctx.reduce_op == "avg":
        of_out = of_out / group_named(ctx.group_name).size()
    of_A = None
    if needs_A:
        of_product, (of_A,) = fused_all_gather_matmul(
            of_out, [B.t()], ctx.dim, ctx.group_name, return_A=needs_B
        )
    else:
        of_product = gather_along(of_out, ctx.dim, ctx.group_name)
    of_B = None if of_product is None else weight_gradient(A, of_product, B)
    return of_A, of_B, None, None, None


def register(name: str, forward: Any, empty: Any, keep: Any, backward: Any) -> None:
    for device in ("CPU", "CUDA"):
        library.impl(name, forward, device)
    torch.library.register_fake(f"weft::{name}", empty, lib=library)
    torch.library.register_autograd(f"weft::{name}", backward, setup_context=keep, lib=library)


register("fused_all_gather_matmul", _gather, _empty_gather, _keep_gather, _gather_backward)
register("fused_matmul_reduce_scatter", _scatter, _empty_scatter, _keep_scatter, _scatter_backward)
