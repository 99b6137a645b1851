"""Run howhard as a user does, and print a row of a Markdown table. Needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time


def print_header() -> None:
    print("| Job | Seconds | CPU seconds | Peak memory, MB |\n|---|---|---|---|")


def print_timing(title: str, *arguments: object) -> None:
    command = [sys.executable, "-m", "howhard", *map(str, arguments)]
    with tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            messages.seek(0)
            sys.exit(f"{title} failed:\n{messages.read()}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"| {title} | {seconds:.1f} | {usage.ru_utime + usage.ru_stime:.1f} | {megabytes:,.0f} |", flush=True)
