"""Every rank of one torchrun job runs these tests, since starting PyTorch is slow.

WEFT_TORCH_DEVICE=cuda puts weft's tensors on GPUs. gloo, the reference, always has CPU tensors.
"""

import os
from datetime import timedelta

import pytest
import torch
import torch.distributed as dist
import weft.torch  # noqa: F401

# Long enough for a loaded machine, on which one rank may still be compiling.
PATIENCE = timedelta(minutes=4)


@pytest.fixture(scope="session")
def device():
    if os.environ.get("WEFT_TORCH_DEVICE") != "cuda":
        return torch.device("cpu")
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    return torch.device("cuda", torch.cuda.current_device())


@pytest.fixture(scope="session", autouse=True)
def job(device):
    dist.init_process_group("weft", timeout=PATIENCE)
    yield
    dist.destroy_process_group()


@pytest.fixture(scope="session")
def gloo(job):
    return dist.new_group(backend="gloo", timeout=PATIENCE)


@pytest.fixture(scope="session")
def rank(job):
    return dist.get_rank()


@pytest.fixture(scope="session")
def ranks(job):
    return dist.get_world_size()
