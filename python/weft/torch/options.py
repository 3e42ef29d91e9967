"""What `pg_options` can set."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Options:
    """For `pg_options`, the same on all ranks. A group without any takes the default group's.

    Attributes:
        host_backend: For CPU tensors. "host" is shared memory on one host, and else "tcp".
        gpu_backend: For CUDA tensors. "auto" is weft's kernels where they can run, and else NCCL.
        fused_path: "auto" fuses where the library's cost model predicts a gain.
        chunks: Pieces of each rank's block in a fused op, 1 to 8. 0 lets the library choose.
        paced_link_bytes_per_s: If not 0, ranks sleep so that none sends faster than this through
            shared memory: a stand-in for a slower link.
    """

    host_backend: Literal["host", "shm", "tcp"] = "host"
    gpu_backend: Literal["auto", "cuda", "nccl"] = "auto"
    fused_path: Literal["auto", "fused", "unfused"] = "auto"
    chunks: int = 0
    paced_link_bytes_per_s: float = 0

    def __post_init__(self) -> None:
        for field, choices in (
            ("host_backend", ("host", "shm", "tcp")),
            ("gpu_backend", ("auto", "cuda", "nccl")),
            ("fused_path", ("auto", "fused", "unfused")),
        ):
            if (value := getattr(self, field)) not in choices:
                raise ValueError(f"{field} is {value!r}. Choose from {', '.join(choices)}.")
