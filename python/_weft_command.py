"""The `weft` command, which is a program within the package weft.

This is outside the package, so that each command does not start by importing it.
"""

import os
import signal
import sys
from glob import escape, glob
from typing import NoReturn

PROGRAM = os.path.join(os.path.dirname(os.path.abspath(__file__)), "weft", "bin", "weft")
GPU_LIBRARY_PATH = "WEFT_GPU_LIBRARY_PATH"


def gpu_library_folders() -> list[str]:
    """Where NVIDIA's wheels, which PyTorch's depend on, keep cuBLAS, NCCL and CUPTI."""
    sites = [site for site in sys.path if os.path.isabs(site) and site != os.getcwd()]
    return [folder for site in sites for folder in sorted(glob(f"{escape(site)}/nvidia/*/lib"))]


def main() -> NoReturn:
    """Becomes the program, so that signals, launchers and exit codes reach it directly."""
    # Not LD_LIBRARY_PATH, which would change what a recorded program loads.
    if folders := gpu_library_folders():
        given = os.environ.get(GPU_LIBRARY_PATH)
        os.environ[GPU_LIBRARY_PATH] = os.pathsep.join([given, *folders] if given else folders)
    # Python ignores these, and a program would inherit that.
    for ignored in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(PROGRAM, [PROGRAM, *sys.argv[1:]])
