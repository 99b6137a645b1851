"""Score images on a Ray cluster, with the scorer and the journal of a local run."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.limits import MAX_PIXELS
from howhard.core.progress import Progress
from howhard.data.sources.finder import Sources, find_inputs, no_images_error
from howhard.data.tables.scores import ScoreTable
from howhard.data.tables.writer import require_table_path
from howhard.models.folder import load_model
from howhard.scoring.journal import Journal, journal_for, settings_stamp
from howhard.scoring.ray.cluster import connected, run_parts
from howhard.scoring.ray.parts import Job, Outcome, Part, split
from howhard.scoring.rows import table_of
from howhard.scoring.scorer import Scorer

# The driver holds a round's references, so this bounds its memory while it lists a very large source.
_PARTS_PER_ROUND = 10_000


def score_on_ray(
    images: Sources,
    output: StrPath,
    *,
    address: str | None = None,
    model: StrPath = "fast",
    heatmaps: StrPath | None = None,
    unique: bool = False,
    workers: int | None = None,
    device: str = "auto",
    max_pixels: int = MAX_PIXELS,
    progress: Progress | None = None,
) -> ScoreTable:
    """As `score`, with the same rows in the same order, but spread over a Ray cluster.

    `address` is what `ray.init` takes. Each Ray task holds one core and runs `workers` threads, by default one.
    Every node needs howhard, and must see the images and a model folder under the same names.
    """
    require_table_path(output)
    heatmap_folder = None if heatmaps is None else Path(heatmaps)
    scorer = Scorer(load_model(model, device=device), heatmap_folder, max_pixels)
    if not isinstance(model, str | os.PathLike):
        raise UsageError("Each worker loads the model itself, so give its name or its folder.")
    job = Job(os.fspath(model), scorer.model.id, device, heatmap_folder, max_pixels, workers or 1, Path.cwd())
    skipped: Counter[str] = Counter()
    chunks, done = {}, 0
    with journal_for(Path(output)) as journal, connected(address):
        parts = split(find_inputs(images, skipped), skipped)
        for number, outcome in _outcomes(job, parts, journal, settings_stamp(scorer)):
            chunks[number] = outcome.chunks
            skipped.update(outcome.skipped)
            done += outcome.row_count
            if progress:
                progress("Scoring", done, None)
        if not done:
            raise no_images_error(images, skipped)
        in_order = (chunk for number in sorted(chunks) for chunk in chunks[number])
        table = table_of(in_order, skipped, heatmaps=heatmaps is not None, unique=unique)
        table.write(output)
    return table


def _outcomes(job: Job, parts: Iterator[Part], journal: Journal, stamp: str) -> Iterator[tuple[int, Outcome]]:
    """Each part's position and outcome: from the journal if it is there, or else from the cluster."""
    numbered = enumerate(parts)
    while waiting := dict(islice(numbered, _PARTS_PER_ROUND)):
        for number, part in list(waiting.items()):
            stored = journal.stored(_name(part)) if part.digest else None
            if stored and stored[0] == stamp:
                del waiting[number]
                yield number, msgspec.msgpack.decode(stored[1], type=Outcome)
        for number, outcome in run_parts(job, waiting):
            if waiting[number].digest and outcome.is_final:
                journal.store(_name(waiting[number]), stamp, msgspec.msgpack.encode(outcome))
                journal.commit()
            yield number, outcome


def _name(part: Part) -> str:
    return f"part {part.digest}"
