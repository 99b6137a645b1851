"""Time every command and its Python function on simulated inputs: small, usual, and ten times the usual.

A command starts a new process, and so pays for its imports. Python runs in this one, after an untimed call at the
small size. Every run starts with an empty cache, unless the job's name says otherwise.
`benchmarks.speed` times `score`.
"""

import argparse
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import howhard
from benchmarks.jobs import JOBS, Job
from benchmarks.simulated import Photos
from benchmarks.timed_command import Usage, time_python
from howhard.data.images.decoder import decode
from howhard.data.sources.finder import find_images

_MOST_PHOTOS = 100
_HEADER = ("Job", "Size", "Command, s", "Python, s", "Command's peak, MB")


def read_photos(folder: Path) -> Photos:
    return [decode(ref.load(), 375).image for ref in islice(find_images(folder), _MOST_PHOTOS)]


@contextmanager
def workplace(job: Job, size: int, photos: Photos, scratch: Path) -> Iterator[None]:
    """Enter the folder of the job's inputs. Jobs that take the same inputs share one."""
    folder = scratch / f"{job.write_inputs.__name__}-{size}"
    cache = scratch / "cache" if job.keeps_cache else folder / "out" / "cache"
    is_new = not folder.exists()
    (folder / "out").mkdir(parents=True)
    with chdir(folder), patch.dict(os.environ, HOWHARD_CACHE=str(cache)):
        if is_new:
            job.write_inputs(size, photos)
        yield
    shutil.rmtree(folder / "out")


def time_command(job: Job) -> Usage:
    if job.command is None:
        return time_python("-c", f"import howhard\n{job.python}")
    return time_python("-m", "howhard", *job.command.split())


def time_call(statements: str) -> float:
    start = time.perf_counter()
    exec(statements, {"howhard": howhard})
    return time.perf_counter() - start


def measure(job: Job, sizes: Sequence[int], photos: Photos, scratch: Path) -> Iterator[list[str]]:
    if job.python:
        with workplace(job, sizes[0], photos, scratch):
            time_call(job.python)
    for size in sizes:
        with workplace(job, size, photos, scratch):
            call = f"{time_call(job.python):.2f}" if job.python else ""
        with workplace(job, size, photos, scratch):
            usage = time_command(job)
        name = job.name if job.command else f"{job.name} (as a script)"
        yield [name, f"{size:,} {job.unit}", f"{usage.seconds:.2f}", call, f"{usage.megabytes:,.0f}"]


def main(arguments: Sequence[str] | None = None) -> None:
    names = [job.name for job in JOBS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="A folder of photographs, from which pictures are made.")
    parser.add_argument("--only", nargs="+", choices=names, default=names, metavar="NAME", help=", ".join(names))
    parser.add_argument("--quick", action="store_true", help="The small size only.")
    options = parser.parse_args(arguments)
    photos = read_photos(options.photos)
    print(f"| {' | '.join(_HEADER)} |\n{'|---' * len(_HEADER)}|")
    with tempfile.TemporaryDirectory() as scratch:
        for job in (job for job in JOBS if job.name in options.only):
            for cells in measure(job, job.sizes[:1] if options.quick else job.sizes, photos, Path(scratch)):
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
