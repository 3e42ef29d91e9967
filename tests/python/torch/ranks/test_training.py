"""Each of PyTorch's kinds of parallelism trains to the losses that it reaches with gloo."""

import pytest
import torch
import torch.distributed as dist
import weft.torch
from torch import nn
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor import DTensor, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel

WIDTH = 16
IS_2_7 = torch.__version__ < "2.8"


def make_mlp(device, seed=0):
    torch.manual_seed(seed)
    layers = [nn.Linear(WIDTH, 2 * WIDTH, bias=False), nn.GELU()]
    return nn.Sequential(*layers, nn.Linear(2 * WIDTH, WIDTH, bias=False)).to(device)


def train(parameters, backward, device, seed):
    """`backward` takes a batch and its target, and returns the loss."""
    optimizer = torch.optim.SGD(parameters, lr=0.5, momentum=0.5)
    batch = torch.randn(8, WIDTH, generator=torch.manual_seed(seed)).to(device)
    losses = []
    for _ in range(5):
        optimizer.zero_grad()
        losses.append(float(backward(batch, batch.flip(1)).detach()))
        optimizer.step()
    return losses


def train_model(model, device, forward=None):
    def backward(batch, target):
        loss = nn.functional.mse_loss((forward or model)(batch), target)
        loss.backward()
        return loss

    return train(model.parameters(), backward, device, dist.get_rank())


def ddp(group, device, **options):
    # The ranks start from different weights, so that DDP's broadcast matters.
    model = nn.Sequential(make_mlp(device, dist.get_rank()), nn.BatchNorm1d(WIDTH).to(device))
    model = DistributedDataParallel(model, process_group=group, bucket_cap_mb=0.001, **options)
    return train_model(model, device)


def ddp_that_finds_unused_parameters(group, device):
    return ddp(group, device, find_unused_parameters=True)


def fsdp2(group, device, mesh=None):
    mesh = mesh or DeviceMesh.from_group(group, device.type)
    model = nn.Sequential(make_mlp(device), make_mlp(device, 1))
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    return train_model(model, device)


def tensor_parallel(group, device):
    plan = {
        "0": ColwiseParallel(input_layouts=Shard(0)),
        "2": RowwiseParallel(output_layouts=Shard(0)),
    }
    mesh = DeviceMesh.from_group(group, device.type)
    return train_model(parallelize_module(make_mlp(device), mesh, plan), device)


def pipeline(group, device):
    rank, ranks = group.rank(), group.size()
    model = make_mlp(device, rank)
    stage = PipelineStage(model, rank, ranks, device, group=group)
    schedule = Schedule1F1B(stage, 4, loss_fn=nn.functional.mse_loss)

    def backward(batch, target):
        losses = []
        schedule.step(*[batch] * (rank == 0), target=target, losses=losses)
        dist.broadcast(loss := sum(losses, batch.new_zeros(())).detach(), ranks - 1, group)
        return loss

    return train(model.parameters(), backward, device, 0)


def fsdp2_as_ddp(group, device):
    model = nn.Sequential(make_mlp(device), make_mlp(device, 1))
    return train_model(DistributedDataParallel(model, process_group=group), device)


def pipeline_on_one_rank(group, device):
    model = nn.Sequential(*(make_mlp(device, rank) for rank in range(group.size())))

    def backward(batch, target):
        (loss := nn.functional.mse_loss(model(batch), target)).backward()
        return 4 * loss  # The sum over four microbatches.

    return train(model.parameters(), backward, device, 0)


# In 2.7, gloo's reduce-scatter sums when asked for an average, and a pipeline hangs on it.
IN_PLACE_OF = {fsdp2: fsdp2_as_ddp, pipeline: pipeline_on_one_rank} if IS_2_7 else {}


def assert_same_losses(losses, expected):
    assert expected[-1] < expected[0]
    assert losses == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    "job_kind", [ddp, ddp_that_finds_unused_parameters, fsdp2, tensor_parallel, pipeline]
)
def test_a_job_trains_to_gloos_losses(job_kind, gloo, device):
    expected = IN_PLACE_OF.get(job_kind, job_kind)(gloo, torch.device("cpu"))
    assert_same_losses(job_kind(dist.group.WORLD, device), expected)


@pytest.mark.skipif(IS_2_7, reason="PyTorch 2.7 fails an assertion of its own on the CPU")
def test_fsdp2_on_a_mesh_of_subgroups_trains_to_gloos_losses(gloo, device, ranks):
    mesh = init_device_mesh(device.type, (2, ranks // 2), mesh_dim_names=("replicate", "shard"))
    assert_same_losses(fsdp2(None, device, mesh), fsdp2(gloo, torch.device("cpu")))


def test_a_fused_block_trains_to_gloos_losses(gloo, device, rank, ranks):
    name = dist.new_group(pg_options=weft.torch.Options(fused_path="fused")).group_name
    up, _, down = make_mlp(device)
    parts = [up.weight.chunk(ranks, 0)[rank], down.weight.chunk(ranks, 1)[rank]]
    weights = nn.ParameterList(part.detach().clone() for part in parts)

    def forward(batch):
        _, (hidden,) = weft.torch.fused_all_gather_matmul(batch, [weights[0].t()], 0, name)
        hidden = nn.functional.gelu(hidden)
        return weft.torch.fused_matmul_reduce_scatter(hidden, weights[1].t(), "sum", 0, name)

    expected = tensor_parallel(gloo, torch.device("cpu"))
    assert_same_losses(train_model(weights, device, forward), expected)


def test_a_dtensor_changes_its_sharded_dimension(device, rank, ranks):
    mesh = init_device_mesh(device.type, (ranks,))
    whole = torch.arange(6.0 * ranks * ranks, device=device).view(2 * ranks, 3 * ranks)
    moved: DTensor = distribute_tensor(whole, mesh, [Shard(0)]).redistribute(mesh, [Shard(1)])
    assert torch.equal(moved.to_local(), whole.chunk(ranks, 1)[rank])
