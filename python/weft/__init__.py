"""Shows where communication hides behind compute, in traces of distributed jobs.

    run = weft.open("traces/")
    print(run.report())
    run.table("ranks").to_pandas()
    run.whatif("communication=0")["predicted_ns"]

`import weft.torch` adds the process group and the fused ops for PyTorch.
"""

from weft._analysis import __version__
from weft._errors import ArgumentError, Error, InputError, NotFoundError, TraceWarning
from weft._run import Run, diff, hang
from weft._run import open as open
from weft._table import Result, Table
from weft._viewer import Viewer

# Without `open`, which `from weft import *` must not replace.
__all__ = [
    "ArgumentError",
    "Error",
    "InputError",
    "NotFoundError",
    "Result",
    "Run",
    "Table",
    "TraceWarning",
    "Viewer",
    "__version__",
    "diff",
    "hang",
]
