import subprocess
from pathlib import Path

import weft
import weft._analysis


def test_the_package_has_the_version_of_its_command():
    command = Path(weft.__file__).parent / "bin" / "weft"
    printed = subprocess.check_output([command, "--version"], text=True)
    assert weft._analysis.__version__ in printed.split()
