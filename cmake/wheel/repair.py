"""Runs auditwheel with these arguments, and has it bundle more than it would.

manylinux counts on every machine to have X11, Expat and zlib, which Cairo links. A container or a
compute node often has not. auditwheel has no option for that, so it gets a stricter policy file.
"""

import json
import sys
import tempfile
from pathlib import Path

from auditwheel import policy
from auditwheel.libc import Libc
from auditwheel.main import main

ALSO_BUNDLED = ("libX", "libexpat.", "libz.")

policies = json.loads(policy._POLICY_JSON_MAP[Libc.GLIBC].read_text())
for one in policies:
    one["lib_whitelist"] = [lib for lib in one["lib_whitelist"] if not lib.startswith(ALSO_BUNDLED)]
with tempfile.TemporaryDirectory() as folder:
    stricter = policy._POLICY_JSON_MAP[Libc.GLIBC] = Path(folder, "policy.json")
    stricter.write_text(json.dumps(policies))
    sys.exit(main())
