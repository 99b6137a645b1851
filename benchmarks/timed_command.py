"""Run a program in a new process, and measure its time and memory. Needs Linux or macOS."""

import resource
import subprocess
import sys
import time
from typing import NamedTuple

_LONGEST_SECONDS = 3600
_BYTES_IN_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def time_python(*arguments: object) -> Usage:
    """Linux counts a parent's peak memory as its child's, so this file runs as a small parent in between."""
    command = [sys.executable, __file__, sys.executable, *map(str, arguments)]
    finished = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(f"{' '.join(command[2:])} failed:\n{finished.stderr}")
    return Usage(*map(float, finished.stdout.split()))


if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, timeout=_LONGEST_SECONDS).returncode
    seconds, used = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * _BYTES_IN_RSS_UNIT / 1e6)
    sys.exit(status)
