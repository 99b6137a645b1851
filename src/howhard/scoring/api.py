"""Score images: all at once as a table, or as a stream of rows."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from howhard.core.files import StrPath
from howhard.core.limits import MAX_PIXELS
from howhard.core.parallel import thread_map, usable_cores
from howhard.core.progress import Progress, track
from howhard.data.sources.finder import Sources, count_images, find_images
from howhard.data.tables.scores import ScoreTable
from howhard.data.tables.writer import require_table_path
from howhard.models.folder import ModelChoice, load_model
from howhard.scoring.journal import journal_for
from howhard.scoring.rows import Row, packed, table_of
from howhard.scoring.scorer import Scorer


def score(
    images: Sources,
    *,
    model: ModelChoice = "fast",
    output: StrPath | None = None,
    heatmaps: StrPath | None = None,
    unique: bool = False,
    workers: int | None = None,
    device: str = "auto",
    max_pixels: int = MAX_PIXELS,
    progress: Progress | None = None,
) -> ScoreTable:
    """Score paths, folders, PIL images, arrays or bytes, in order. A bad image is a row with no score.

    With `output`, the table is also written there, and an interrupted call carries on where it stopped.
    `heatmaps` is a folder for pictures of what makes each image hard. `unique` keeps one row for each name.
    """
    if output is not None:
        require_table_path(output)
    scorer = _scorer(model, device, heatmaps, max_pixels)
    skipped: Counter[str] = Counter()
    refs = find_images(images, skipped)

    def tabulate(rows: Iterator[Row]) -> ScoreTable:
        total = count_images(images) if progress else None
        chunks = packed(track(rows, "Scoring", total, progress))
        return table_of(chunks, skipped, heatmaps=heatmaps is not None, unique=unique)

    if output is None:
        return tabulate(thread_map(scorer, refs, _threads(workers)))
    with journal_for(Path(output)) as journal:
        table = tabulate(journal.rows(scorer, refs, _threads(workers)))
        table.write(output)
    return table


def iter_scores(
    images: Sources,
    *,
    model: ModelChoice = "fast",
    heatmaps: StrPath | None = None,
    workers: int | None = None,
    device: str = "auto",
    max_pixels: int = MAX_PIXELS,
) -> Iterator[Row]:
    """Like `score`, but yields each row in turn, in memory that does not grow. `images` may be endless."""
    scorer = _scorer(model, device, heatmaps, max_pixels)
    return thread_map(scorer, find_images(images), _threads(workers))


def _threads(workers: int | None) -> int:
    """Spare threads keep the cores busy while one waits for a disk or for the interpreter's lock."""
    return usable_cores() + 2 if workers is None else workers


def _scorer(model: ModelChoice, device: str, heatmaps: StrPath | None, max_pixels: int) -> Scorer:
    return Scorer(load_model(model, device=device), None if heatmaps is None else Path(heatmaps), max_pixels)
