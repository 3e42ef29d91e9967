"""Every collective against gloo's result, in every type and layout, blocking and not."""

import time

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional
import weft.torch
from torch.distributed import ReduceOp

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

GLOO_TYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16]
GLOO_TYPES += [torch.int64, torch.int32, torch.int8, torch.uint8, torch.bool]
# gloo gets the same values in float32.
OTHER_TYPES = [torch.int16, torch.uint16, torch.uint32, torch.float8_e4m3fn, torch.float8_e5m2]


class Side:
    """Makes the tensors of one back end, and makes its calls."""

    def __init__(self, group, dtype, device="cpu", is_strided=False, async_op=False):
        self.group, self.dtype, self.device = group, dtype, device
        self.is_strided, self.async_op = is_strided, async_op
        self.rank, self.ranks = dist.get_rank(group), dist.get_world_size(group)
        self.last = dist.get_global_rank(group, self.ranks - 1)
        self.is_gloo = dist.get_backend(group) == "gloo"
        self.random = torch.Generator().manual_seed(dist.get_rank())

    def new(self, rows, columns=3):
        """Of values so small that their sums over four ranks are exact in every type."""
        values = torch.randint(0, 3, (rows, columns), generator=self.random).to(self.dtype)
        if self.dtype.is_complex:
            values = values + 1j * values.flip(0)
        values = values.to(self.device)
        if not self.is_strided:
            return values
        return values.new_empty(columns, 2 * rows).t()[::2].copy_(values)

    def call(self, function, *arguments, **keywords):
        work = function(*arguments, group=self.group, async_op=self.async_op, **keywords)
        if self.async_op:
            work.wait()


def all_reduce(side, op=ReduceOp.SUM):
    side.call(dist.all_reduce, tensor := side.new(5), op)
    return [tensor]


def all_reduce_coalesced(side):
    side.call(dist.all_reduce_coalesced, tensors := [side.new(5), side.new(0), side.new(2)])
    return tensors


def reduce(side):
    tensor = side.new(5)
    before = tensor.clone()
    side.call(dist.reduce, tensor, side.last)
    # gloo leaves partial sums on the other ranks.
    return [before if side.is_gloo and dist.get_rank() != side.last else tensor]


def broadcast(side):
    side.call(dist.broadcast, tensor := side.new(5), side.last)
    return [tensor]


def all_gather(side):
    side.call(dist.all_gather, outs := [side.new(2) for _ in range(side.ranks)], side.new(2))
    return outs


def all_gather_uneven(side):
    outs, own = [side.new(rows) for rows in range(side.ranks)], side.new(side.rank)
    if not side.is_gloo:
        side.call(dist.all_gather, outs, own)
        return outs
    outs[side.rank] = own
    for root, out in enumerate(outs):
        side.call(dist.broadcast, out, dist.get_global_rank(side.group, root))
    return outs


def all_gather_coalesced(side):
    outs = [[side.new(2), side.new(1)] for _ in range(side.ranks)]
    side.call(dist.all_gather_coalesced, outs, [side.new(2), side.new(1)])
    return [out for of_rank in outs for out in of_rank]


def all_gather_into_tensor(side):
    side.call(dist.all_gather_into_tensor, out := side.new(2 * side.ranks), side.new(2))
    return [out]


def reduce_scatter_tensor(side):
    side.call(dist.reduce_scatter_tensor, out := side.new(2), side.new(2 * side.ranks))
    return [out]


def reduce_scatter(side, rows=None):
    rows = rows or [2] * side.ranks
    out, whole = side.new(rows[side.rank]), side.new(sum(rows))
    if side.is_gloo:
        side.call(dist.all_reduce, whole)
        return [whole.split(rows)[side.rank]]
    side.call(dist.reduce_scatter, out, list(whole.split(rows)))
    return [out]


def reduce_scatter_uneven(side):
    return reduce_scatter(side, list(range(side.ranks)))


def gather(side):
    outs = [side.new(2) for _ in range(side.ranks)] if dist.get_rank() == side.last else None
    side.call(dist.gather, own := side.new(2), outs, side.last)
    return outs or [own]


def gather_single(side):
    is_root = dist.get_rank() == side.last
    out, own = side.new(2 * side.ranks), side.new(2)
    if side.is_gloo:
        side.call(dist.gather, own, list(out.split(2)) if is_root else None, side.last)
    else:
        side.call(dist.gather_single, own, out if is_root else None, side.last)
    return [out]


def scatter(side):
    parts = [side.new(2) for _ in range(side.ranks)] if dist.get_rank() == side.last else None
    side.call(dist.scatter, out := side.new(2), parts, side.last)
    return [out]


def all_to_all_single(side):
    side.call(dist.all_to_all_single, out := side.new(2 * side.ranks), side.new(2 * side.ranks))
    return [out]


def all_to_all_uneven(side, as_lists=False):
    sent = [(side.rank + 2 * peer) % 3 for peer in range(side.ranks)]
    received = [(peer + 2 * side.rank) % 3 for peer in range(side.ranks)]
    out, own = side.new(sum(received)), side.new(sum(sent))
    if as_lists and not side.is_gloo:
        side.call(dist.all_to_all, list(out.split(received)), list(own.split(sent)))
    else:
        side.call(dist.all_to_all_single, out, own, received, sent)
    return [out]


def all_to_all(side):
    return all_to_all_uneven(side, as_lists=True)


CASES = [all_reduce, all_reduce_coalesced, reduce, broadcast, all_gather, all_gather_uneven]
CASES += [all_gather_coalesced, all_gather_into_tensor, reduce_scatter_tensor, reduce_scatter]
CASES += [reduce_scatter_uneven, gather, scatter, all_to_all_single, all_to_all_uneven, all_to_all]
CASES += [gather_single] if hasattr(dist, "gather_single") else []


def assert_same(results, expected, what=""):
    for result, reference in zip(results, expected, strict=True):
        assert torch.equal(result.cpu().to(reference.dtype), reference), what


@pytest.mark.parametrize("case", CASES)
def test_a_collective_gives_gloos_result(case, gloo, device):
    for dtype in GLOO_TYPES + OTHER_TYPES:
        expected = case(Side(gloo, dtype if dtype in GLOO_TYPES else torch.float32))
        for is_strided, async_op in [(False, False), (True, False), (False, True), (True, True)]:
            results = case(Side(dist.group.WORLD, dtype, device, is_strided, async_op))
            assert_same(results, expected, f"{dtype}, {is_strided=}, {async_op=}")


@pytest.mark.parametrize("case", [all_reduce, all_gather, all_to_all_uneven])
def test_complex_tensors_travel(case, gloo, device):
    expected = case(Side(gloo, torch.complex64))
    assert_same(case(Side(dist.group.WORLD, torch.complex64, device, True)), expected)


def test_each_reduction_gives_gloos_result(gloo, device, ranks):
    ops = [(ReduceOp.PRODUCT, ReduceOp.MIN, ReduceOp.MAX), (ReduceOp.BAND, ReduceOp.BOR)]
    for dtype in GLOO_TYPES:
        has_bits = not dtype.is_floating_point and device.type == "cpu"  # NCCL has no such ops.
        for op in (*ops[0], *((*ops[1], ReduceOp.BXOR) if has_bits else ())):
            results = all_reduce(Side(dist.group.WORLD, dtype, device), op)
            assert_same(results, all_reduce(Side(gloo, dtype), op), f"{dtype}, {op}")
    (total,) = all_reduce(Side(gloo, torch.float32))
    for op, factor in [(ReduceOp.AVG, 1 / ranks), (dist._make_nccl_premul_sum(0.5), 0.5)]:
        (result,) = all_reduce(Side(dist.group.WORLD, torch.float32, device), op)
        torch.testing.assert_close(result.cpu(), total * factor)


@pytest.mark.parametrize("host_backend", ["shm", "tcp"])
def test_a_subgroup_made_by_its_members_alone_gives_gloos_results(
    host_backend, device, rank, ranks
):
    # Each rank makes one, since newer releases name later groups by a count that includes these.
    parts = [[0], list(range(1, ranks))]
    reference, _ = dist.new_subgroups_by_enumeration(parts, backend="gloo")
    members = parts[rank > 0]
    options = weft.torch.Options(host_backend=host_backend)
    group = dist.new_group(members, pg_options=options, use_local_synchronization=True)
    for case in CASES:
        assert_same(
            case(Side(group, torch.int32, device)), case(Side(reference, torch.int32)), case
        )
    dist.destroy_process_group(group)


def test_a_large_tensor_gives_gloos_result(gloo, device, rank):
    expected = torch.randint(-99, 99, (3_000_001,), generator=torch.manual_seed(rank)).float()
    result = expected.to(device, copy=True)
    dist.all_reduce(result)
    dist.all_reduce(expected, group=gloo)
    assert_same([result], [expected])


def test_objects_travel(rank, ranks):
    dist.all_gather_object(gathered := [None] * ranks, {"rank": "x" * rank})
    assert gathered == [{"rank": "x" * peer} for peer in range(ranks)]
    dist.broadcast_object_list(objects := [rank, str(rank)], src=1)
    assert objects == [1, "1"]
    dist.scatter_object_list(own := [None], [(peer,) for peer in range(ranks)], src=0)
    assert own == [(rank,)]


def test_parameters_inference_tensors_and_pending_results_can_be_reduced(device, ranks):
    parameter = torch.nn.Parameter(torch.ones(2, 3, device=device).t())
    with torch.inference_mode():
        inferred = torch.ones(2, 3, device=device).t()
    pending = functional.all_reduce(torch.ones(3, 2, device=device), "avg", dist.group.WORLD)
    for tensor in (parameter, inferred, pending):
        dist.all_reduce(tensor, async_op=True).get_future().wait()
        assert tensor.tolist() == [[ranks] * 2] * 3


def test_an_asynchronous_call_waits_for_the_pending_result_of_another_group(gloo, rank, ranks):
    if rank == 0:
        time.sleep(0.2)  # So that a call which does not wait reads too soon.
    pending = functional.all_reduce(torch.ones(3), "sum", gloo)
    dist.all_reduce(pending, async_op=True).get_future().wait()
    assert pending.tolist() == [ranks**2] * 3


def test_queued_calls_keep_their_order_and_their_tensors(device, ranks):
    tensor = torch.ones(1000, device=device, dtype=torch.float64)
    for _ in range(20):
        dist.all_reduce(tensor, async_op=True)
        dist.all_reduce(torch.ones(100_000, device=device), async_op=True)
    dist.all_reduce(tensor)
    assert tensor.unique().tolist() == [ranks**21]


def test_a_call_is_unfinished_until_its_last_rank_comes(gloo, rank, ranks):
    tensor = torch.ones(4)
    if rank == 0:
        dist.barrier(gloo)
    work = dist.all_reduce(tensor, async_op=True)
    doubled = work.get_future().then(lambda future: 2 * future.value()[0])
    if rank != 0:
        assert not work.is_completed() and not doubled.done()
        dist.barrier(gloo)
    assert doubled.wait().tolist() == [2 * ranks] * 4
    assert work.is_completed() and work.wait()


def test_a_callback_may_wait_for_a_call_of_its_own(device, ranks):
    def reduce_again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    tensors = [torch.ones(size, device=device) for size in range(1, 20)]
    works = (dist.all_reduce(tensor, async_op=True) for tensor in tensors)
    for future in [work.get_future().then(reduce_again) for work in works]:
        assert future.wait().unique().tolist() == [ranks**2]


def test_a_groups_own_methods_take_their_short_forms(device, rank, ranks):
    group = dist.group.WORLD
    group.allreduce(largest := torch.full((2,), rank, device=device), ReduceOp.MAX).wait()
    group.allreduce([total := torch.ones(2, device=device)]).wait()
    group.broadcast(second := torch.full((2,), rank, device=device), 1).wait()
    group.barrier().wait()
    assert [largest[0], total[0], second[0]] == [ranks - 1, ranks, 1]
