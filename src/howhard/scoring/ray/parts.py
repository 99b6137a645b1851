"""Cut a scoring job into parts that any machine can score on its own. Nothing here needs Ray."""

import contextlib
import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby, islice
from pathlib import Path

import msgspec

from howhard.core.errors import HowhardError
from howhard.core.parallel import thread_map
from howhard.data.sources.containers.kinds import ZIP, Container
from howhard.data.sources.finder import opened
from howhard.data.sources.locations import Input
from howhard.data.sources.refs import DAMAGED_ARCHIVE, FileRef, ImageRef
from howhard.data.sources.search import Search
from howhard.models.folder import load_with_networks
from howhard.scoring.rows import chunks_of, packed
from howhard.scoring.scorer import Scorer

IMAGES_PER_PART = 256

# Failures that may be gone on the next try.
_PASSING_FAILURES = ("missing", "unreadable", "needs_extra", DAMAGED_ARCHIVE)
_SAME_PATH = "Every node needs it at the same path, as on a shared file system."


@dataclass(frozen=True)
class Job:
    """What a worker needs to make the same `Scorer` as the driver's."""

    model: str
    model_id: str
    device: str
    heatmaps: Path | None
    max_pixels: int
    fps: float | None
    workers: int | None
    folder: Path
    """The driver's working folder, where relative paths start."""


@dataclass(frozen=True)
class Part:
    """One container, which is read from front to back, or a run of other images."""

    inputs: tuple[Input, ...]
    digest: str | None
    """Changes when any of the images does. None if one has no fingerprint."""

    @classmethod
    def of(cls, inputs: tuple[Input, ...]) -> "Part":
        identities = [(file.id, file.fingerprint()) for file in map(_file, inputs)]
        is_known = all(fingerprint for _, fingerprint in identities)
        return cls(inputs, hashlib.sha256(msgspec.json.encode(identities)).hexdigest() if is_known else None)


class ScoredPart(msgspec.Struct):
    """A scored part, as it travels back and as the journal keeps it."""

    chunks: list[bytes]
    row_count: int
    skipped: dict[str, int]
    is_final: bool


def split(inputs: Iterable[Input], search: Search) -> Iterator[Part]:
    return thread_map(Part.of, _runs(_with_zips_opened(inputs, search)))


def score_part(job: Job, part: Part) -> ScoredPart:
    """Runs in a worker process of its own, which may therefore change folder."""
    with contextlib.chdir(job.folder) if job.folder.is_dir() else contextlib.nullcontext():
        first = _file(part.inputs[0])
        first = getattr(first, "archive", first)
        if part.digest and isinstance(first, FileRef) and not first.fingerprint():
            raise HowhardError(f"A worker cannot see {first.id}. {_SAME_PATH}")
        scorer, search = _scorer(job), Search(job.fps)
        threads = job.workers or (scorer.model.workers if job.device == "cuda" else 1)
        rows = scorer.rows(opened(part.inputs, search), threads)
        chunks = list(chunks_of(rows, heatmaps=job.heatmaps is not None))
    is_final = not any(chunk["status"].is_in(_PASSING_FAILURES).any() for chunk in chunks)
    return ScoredPart(list(map(packed, chunks)), sum(map(len, chunks)), dict(search.skipped), is_final)


@lru_cache(1)
def _scorer(job: Job) -> Scorer:
    try:
        model = load_with_networks(job.model, job.device)
    except HowhardError as error:
        raise HowhardError(f"A worker cannot load the model. {error} {_SAME_PATH}") from error
    if model.id != job.model_id:
        raise HowhardError(f"A worker has model {model.id}, not {job.model_id}. Install the same on every node.")
    return Scorer(model, job.heatmaps, job.max_pixels)


def _with_zips_opened(inputs: Iterable[Input], search: Search) -> Iterator[Input]:
    """A zip file's directory is cheap to read, and lets many workers share one large file."""
    for item in inputs:
        yield from item.images(search) if isinstance(item, Container) and item.kind is ZIP else [item]


def _runs(inputs: Iterable[Input]) -> Iterator[tuple[Input, ...]]:
    for is_container, items in groupby(inputs, lambda item: isinstance(item, Container)):
        while run := tuple(islice(items, 1 if is_container else IMAGES_PER_PART)):
            yield run


def _file(item: Input) -> ImageRef:
    return item.file if isinstance(item, Container) else item
