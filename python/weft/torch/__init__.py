"""weft's collectives and fused ops inside PyTorch. Importing this registers the back end "weft".

import weft.torch
torch.distributed.init_process_group("weft")
"""

import torch

# Before 2.7, PyTorch's C++ loses a Python group's Work objects, and then waits for ever.
if torch.__version__ < "2.7":
    raise ImportError(f"weft.torch needs PyTorch 2.7 or later, and this is {torch.__version__}.")

from weft.torch.fused import fused_all_gather_matmul, fused_matmul_reduce_scatter
from weft.torch.group import BACKEND, create_group
from weft.torch.options import Options
from weft.torch.profiler import trace_handler
from weft.torch.scaled import fused_all_gather_scaled_matmul, fused_scaled_matmul_reduce_scatter

__all__ = [
    "Options",
    "fused_all_gather_matmul",
    "fused_all_gather_scaled_matmul",
    "fused_matmul_reduce_scatter",
    "fused_scaled_matmul_reduce_scatter",
    "trace_handler",
]


def _register() -> None:
    backends = torch.distributed.Backend
    # Some releases make a new back end the default for its devices. An import must not do that.
    defaults = dict(backends.default_device_backend_map)
    backends.register_backend(BACKEND, create_group, extended_api=True, devices=["cpu", "cuda"])
    backends.default_device_backend_map.update(defaults)


_register()
