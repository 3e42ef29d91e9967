"""What is refused, and what a failure says."""

from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import weft.torch


@pytest.fixture
def impatient(gloo, ranks):
    """The last two ranks, whose numbers in it are not those in the job."""
    while True:
        dist.barrier(gloo)
        try:
            group = dist.new_group([ranks - 2, ranks - 1], timeout=timedelta(seconds=1))
        except dist.DistBackendError:  # A loaded machine can miss even the connection's deadline.
            group = None
        dist.all_reduce(failures := torch.tensor(int(group is None)), group=gloo)
        if failures == 0:
            break
    yield group
    dist.barrier(gloo)


def absent(rank):
    return rf"rank {rank}\b(?! of)"


def test_a_timeout_names_the_absent_rank_and_reaches_futures(impatient, rank, ranks):
    if rank != ranks - 2:
        return
    work = dist.all_reduce(torch.ones(4), group=impatient, async_op=True)
    with pytest.raises(RuntimeError, match=absent(ranks - 1)):
        work.get_future().wait()
    with pytest.raises(dist.DistBackendError, match=absent(ranks - 1)):
        work.wait()
    with pytest.raises(dist.DistBackendError, match="aborted"):
        dist.barrier(impatient)
    dist.destroy_process_group(impatient)


def test_a_receive_names_the_rank_that_never_sends(impatient, device, rank, ranks):
    if rank == ranks - 2:
        with pytest.raises(dist.DistBackendError, match=absent(ranks - 1)):
            dist.recv(torch.ones(4, device=device), ranks - 1, impatient)


def test_ddp_raises_the_error_of_its_all_reduce(rank):
    group = dist.new_group([0, 1])
    if rank > 1:
        return
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2), process_group=group)
    with pytest.raises(RuntimeError, match="all_reduce"):
        if rank == 0:
            model(torch.ones(2)).sum().backward()
        else:
            dist.broadcast(torch.ones(1), 0, group)


def test_ranks_that_disagree_are_told_at_once(rank):
    group = dist.new_group()
    with pytest.raises(dist.DistBackendError, match="(16|32) bytes"):
        dist.all_reduce(torch.ones(4 if rank == 1 else 8), group=group)


def test_a_wait_with_a_timeout_leaves_the_call_running(gloo, rank, ranks):
    if rank == 0:
        dist.barrier(gloo)
    work = dist.all_reduce(tensor := torch.ones(1), async_op=True)
    if rank != 0:
        with pytest.raises(dist.DistBackendError, match="not finished within 0.01 s"):
            work.wait(timedelta(milliseconds=10))
        dist.barrier(gloo)
    work.wait()
    assert tensor == ranks


def test_destroying_a_group_ends_a_receive_that_nobody_answers(rank, ranks):
    group = dist.new_group()
    work = dist.irecv(torch.ones(1), (rank + 1) % ranks, group)
    dist.destroy_process_group(group)
    with pytest.raises(dist.DistBackendError, match="destroyed"):
        work.wait()


def test_bad_arguments_are_refused_and_the_group_goes_on(gloo, device, rank, ranks):
    def ones(*shape, dtype=None):
        return torch.ones(*shape, dtype=dtype, device=device)

    name = dist.group.WORLD.group_name
    gather, scatter = weft.torch.fused_all_gather_matmul, weft.torch.fused_matmul_reduce_scatter
    for words, call in [
        ("to_dense", lambda: dist.all_reduce(ones(2).to_sparse())),
        ("not those on meta", lambda: dist.all_reduce(torch.ones(2, device="meta"))),
        ("and on meta", lambda: dist.all_gather_into_tensor(ones(ranks).to("meta"), ones(1))),
        ("all_gather", lambda: dist.all_gather_into_tensor(ones(ranks + 1), ones(1))),
        (f"1 tensors for {ranks} ranks", lambda: dist.all_gather([ones(1)], ones(1))),
        ("cannot reduce torch.uint64", lambda: dist.all_reduce(ones(1, dtype=torch.uint64))),
        ("band", lambda: dist.all_reduce(ones(1), dist.ReduceOp.BAND)),
        ("equal parts", lambda: dist.all_to_all_single(ones(1, ranks), ones(1, ranks))),
        ("the splits", lambda: dist.all_to_all_single(ones(9), ones(9), [1] * ranks, [1] * ranks)),
        ("Pass src", lambda: dist.recv(ones(1))),
        (f"from {rank} to {rank}", lambda: dist.isend(ones(1), rank)),
        ("cannot multiply", lambda: gather(ones(2, 3), [ones(4, 5)], 0, name)),
        ("and dim 2", lambda: gather(ones(2, 3), [ones(3, 5)], 2, name)),
        ("B is torch.float64", lambda: gather(ones(2, 3), [ones(3, 5).double()], 0, name)),
        ('backend="weft"', lambda: gather(ones(2, 3), [ones(3, 5)], 0, gloo.group_name)),
        ("equal parts", lambda: scatter(ones(ranks + 1, 3), ones(3, 5), "sum", 0, name)),
        ("not 'max'", lambda: scatter(ones(ranks, 3), ones(3, 5), "max", 0, name)),
        ("Choose from auto, fused", lambda: weft.torch.Options(fused_path="yes")),
    ]:
        with pytest.raises(ValueError, match=words):
            call()
    dist.all_reduce(total := ones(1))
    assert total == ranks
