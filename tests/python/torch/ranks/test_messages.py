"""Sends and receives, which must progress in whichever order they are posted."""

import pytest
import torch
import torch.distributed as dist

# More than the library buffers, so that a send waits for its receive.
LARGE = 3_000_000


@pytest.mark.parametrize("batched", [False, True])
def test_a_ring_in_which_all_send_first_gives_gloos_result(batched, gloo, device, rank, ranks):
    def pass_on(group, place):
        sent = (torch.arange(LARGE, device=place) + rank).view(-1, 2)
        received = torch.empty(2, LARGE // 2, dtype=sent.dtype, device=place).t()
        received = received.contiguous() if group is gloo else received
        posts = [(dist.isend, sent, (rank + 1) % ranks), (dist.irecv, received, (rank - 1) % ranks)]
        if batched:
            works = dist.batch_isend_irecv([dist.P2POp(*post, group) for post in posts])
        else:
            works = [post(tensor, peer, group) for post, tensor, peer in posts]
        dist.all_reduce(torch.ones(1), group=group)
        for work in works:
            work.wait()
        return received.cpu()

    assert torch.equal(pass_on(None, device), pass_on(gloo, "cpu"))


def test_tags_match_messages_that_are_posted_in_different_orders(rank):
    tensors = {tag: torch.full((LARGE,), 10.0 * rank + tag) for tag in (1, 2)}
    if rank == 0:
        for work in [dist.isend(tensors[tag], 1, tag=tag) for tag in (1, 2)]:
            work.wait()
    elif rank == 1:
        for tag in (2, 1):
            assert dist.recv(tensors[tag], 0, tag=tag) == 0
            assert tensors[tag].unique().tolist() == [tag]


def test_objects_travel_within_a_subgroup(rank, ranks):
    group = dist.new_group([ranks - 2, ranks - 1])
    if rank == ranks - 1:
        dist.send_object_list(["last", rank], ranks - 2, group)
    elif rank == ranks - 2:
        dist.recv_object_list(objects := [None, None], ranks - 1, group)
        assert objects == ["last", ranks - 1]
