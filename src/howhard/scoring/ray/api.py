"""Score images on a Ray cluster, with the scorer and the journal of a local run."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec
import polars as pl

from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.limits import MAX_PIXELS
from howhard.core.progress import Progress
from howhard.data.sources.finder import Sources, find_inputs, no_images_error
from howhard.data.sources.search import Search
from howhard.data.tables.scores import ScoreTable
from howhard.models.folder import load_model
from howhard.scoring.journal import Journal, journal_for
from howhard.scoring.ray.cluster import connected, run_parts, task_device
from howhard.scoring.ray.parts import Job, Part, ScoredPart, split
from howhard.scoring.scorer import Scorer
from howhard.scoring.tables import check_score_output, save, table_of

# The driver holds a round's references, so this bounds its memory while it lists a very large source.
_PARTS_PER_ROUND = 10_000


def score_on_ray(
    images: Sources,
    output: StrPath,
    *,
    address: str | None = None,
    model: StrPath = "fast",
    overwrite: bool = False,
    heatmaps: StrPath | None = None,
    unique: bool = False,
    fps: float | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    device: str = "auto",
    max_pixels: int = MAX_PIXELS,
    progress: Progress | None = None,
) -> ScoreTable:
    """As `score`, with the same rows in the same order, but spread over a Ray cluster.

    Every node needs howhard, and must see the images and a model folder under the same names. The machine that calls
    this runs no network, so it needs no GPU.

    Args:
        images: As for `score`.
        output: Where the table is written. A stopped or repeated job runs only the parts that are new or have changed.
        address: `auto`, `local` or the head node's `HOST:PORT`. By default, as `ray.init` chooses.
        model: `fast`, `accurate` or a model folder.
        overwrite: Replace an `output` that is not an earlier table of predicted scores. Never an input.
        heatmaps: A folder for pictures of what makes each image hard.
        unique: Keep one row for each name.
        fps: Frames to take from each second of a video. The default is 1.
        encoding: The code page of names in a zip file that does not declare it.
        workers: Threads in each task. The default is one, or enough to keep the task's GPU busy.
        device: With `cuda`, or with `auto` on a cluster that has GPUs, each task of a PyTorch model reserves one.
        max_pixels: A larger image fails at once.
        progress: Called with a stage's name and the images done.

    Returns:
        The table that was written.

    Example:
        >>> table = howhard.score_on_ray("shards/train-{000..099}.tar", "scores.parquet")  # doctest: +SKIP
    """
    if not isinstance(model, str | os.PathLike):
        raise UsageError("Each worker loads the model itself, so give its name or its folder.")
    check_score_output(images, output, overwrite)
    search = Search(fps, encoding)
    scorer = Scorer(load_model(model, device=device), None if heatmaps is None else Path(heatmaps), max_pixels)
    chunks, done = {}, 0
    with journal_for(Path(output), f"{scorer.settings} {fps} {search.encoding}") as journal, connected(address):
        job = Job(
            model=os.fspath(model),
            model_id=scorer.model.id,
            device=task_device(scorer.model, device),
            heatmaps=scorer.heatmaps,
            max_pixels=max_pixels,
            fps=fps,
            workers=workers,
            folder=Path.cwd(),
        )
        for number, scored in _scored_parts(job, split(find_inputs(images, search), search), journal):
            chunks[number] = scored.chunks
            search.add(scored.skipped, {})
            done += scored.row_count
            if progress:
                progress("Scoring", done, None)
        if not done:
            raise no_images_error(images, search)
        rows = pl.scan_parquet([chunk for number in sorted(chunks) for chunk in chunks[number]])
        table = table_of(rows, images, search, unique=unique)
        save(table, output, overwrite)
    return table


def _scored_parts(job: Job, parts: Iterator[Part], journal: Journal) -> Iterator[tuple[int, ScoredPart]]:
    """Each part's position and rows: from the journal if they are there, or else from the cluster."""
    numbered = enumerate(parts)
    while waiting := dict(islice(numbered, _PARTS_PER_ROUND)):
        for number, part in list(waiting.items()):
            if part.digest and (entry := journal.find(_name(part))):
                del waiting[number]
                journal.store(_name(part), entry, is_new=False)
                yield number, msgspec.msgpack.decode(entry[1], type=ScoredPart)
        for number, scored in run_parts(job, waiting):
            if waiting[number].digest and scored.is_final:
                journal.store(_name(waiting[number]), ("", msgspec.msgpack.encode(scored)), is_new=True)
                journal.commit()
            yield number, scored


def _name(part: Part) -> str:
    return f"part {part.digest}"
