"""Starts jobs with a Python that has PyTorch: that of scripts/setup, or WEFT_TORCH_PYTHON."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def torch_python(request):
    """A test's parameter can name another release."""
    version = getattr(request, "param", None)
    if version is None and (named := os.environ.get("WEFT_TORCH_PYTHON")):
        return named
    version = version or os.environ.get("WEFT_TORCH_VERSION", "2.13")
    python = Path(__file__).parents[3] / f"build/torch-{version}/bin/python"
    if not python.exists():
        pytest.skip(f"there is no PyTorch {version}. scripts/setup --tests installs it")
    return python


@pytest.fixture
def environment(tmp_path):
    return os.environ | {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
        "WEFT_HANG_DIR": "off",
        "WEFT_SECRET": os.urandom(16).hex(),
        "WEFT_DB": str(tmp_path / "weft.db"),
    }


@pytest.fixture
def torchrun(torch_python, environment, tmp_path):
    """Returns what the job printed."""

    def run(*arguments, ranks=2, under=()):
        launcher = [torch_python, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
        meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
        command = map(str, [*under, *launcher, *meeting, *arguments])
        job = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        assert job.returncode == 0, job.stdout + job.stderr
        return job.stdout

    return run
