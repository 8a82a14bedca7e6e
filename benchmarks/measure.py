"""Time a whole process."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

COMMAND = (sys.executable, "-m", "planespotter")
OFFLINE = {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "NO_GCE_CHECK": "true",
    "CPL_GCE_SKIP": "YES",
}


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str = ""

    @property
    def report(self) -> Any:
        """What the process printed as JSON on its last line."""
        return json.loads(self.output.splitlines()[-1])

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s wall, {self.cpu_s:.1f} s CPU, {self.peak_mb:.0f} MB"


def measure(*command: object, prefix: Sequence[str] = ()) -> Cost:
    started = time.perf_counter()
    words = [*prefix, *map(str, command)]
    with subprocess.Popen(
        words, stdout=subprocess.PIPE, text=True, env=os.environ | OFFLINE
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(words)} failed:\n{output}")
    return Cost(
        time.perf_counter() - started,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
        output,
    )
