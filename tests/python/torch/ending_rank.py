"""One of two ranks without a launcher. Rank 1 is killed, and rank 0 then fails."""

import os
import signal
import sys

import torch
import torch.distributed as dist
import weft.torch  # noqa: F401

store, rank = dist.FileStore(sys.argv[1], 2), int(sys.argv[2])
dist.init_process_group("weft", store=store, rank=rank, world_size=2)
dist.destroy_process_group()
dist.init_process_group("weft", store=store, rank=rank, world_size=2)
dist.all_reduce(total := torch.ones(1))
assert total == 2
if rank == 1:
    os.kill(os.getpid(), signal.SIGKILL)
dist.irecv(torch.ones(1), 1)
dist.barrier()
