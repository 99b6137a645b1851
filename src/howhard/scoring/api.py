"""Score images: all at once as a table, or as a stream of rows."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from howhard.core.files import StrPath
from howhard.core.limits import MAX_PIXELS
from howhard.core.progress import Progress, track
from howhard.data.sources import finder
from howhard.data.sources.finder import Sources
from howhard.data.sources.search import Search
from howhard.data.tables.scores import ScoreTable
from howhard.models.folder import ModelChoice, load_with_networks
from howhard.scoring.journal import journal_for
from howhard.scoring.previews import Previews
from howhard.scoring.reuse import Reuser
from howhard.scoring.rows import Row, chunks_of, gathered
from howhard.scoring.scorer import Scorer
from howhard.scoring.tables import check_score_output, save, table_of


def score(
    images: Sources,
    *,
    model: ModelChoice = "fast",
    output: StrPath | None = None,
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
    """Score images by how hard they are for a person to search.

    A score describes a whole picture. Scoring a crop does not tell how hard its object is to find.

    Args:
        images: One source, or any iterable of them: a path or URL of an image, folder, archive, Parquet image set,
            video or annotation file; a `Dataset`; a file's bytes; a PIL image; an RGB array; an `ImageRef`.
        model: `fast`, `accurate`, a model folder or a loaded model.
        output: Also write the table there. An interrupted or repeated call scores only what is new or has changed.
        overwrite: Replace an `output` that is not an earlier table of predicted scores. Never an input.
        heatmaps: A folder for pictures of what makes each image hard.
        unique: Keep one row for each name.
        fps: Frames to take from each second of a video. The default is 1.
        encoding: The code page of names in a zip file that does not declare it.
        workers: Images to work on at once. The default keeps the model's device busy.
        device: Where PyTorch backbones run: `auto`, `cpu`, `cuda` or `cuda:N`.
        max_pixels: A larger image fails at once.
        progress: Called with a stage's name, the images done, and their total if it is known.

    Returns:
        One row for each image, in order. A bad image is a row with no score; a bad set-up raises `HowhardError`.

    Example:
        >>> table = howhard.score("photos", output="scores.csv")
        >>> table.failed, table.frame.columns[:3]
        (0, ['image', 'score', 'percentile'])
    """
    check_score_output(images, output, overwrite)
    search, previews = Search(fps, encoding), Previews()
    scorer = Scorer(load_with_networks(model, device), _folder(heatmaps), max_pixels, previews)

    def tabulate(rows: Iterator[Row]) -> ScoreTable:
        total = finder.count_images(images, search) if progress else None
        frame = gathered(chunks_of(track(rows, "Scoring", total, progress), heatmaps=heatmaps is not None))
        return table_of(frame, images, search, unique=unique, previews=previews.kept())

    if output is None:
        return tabulate(scorer.rows(finder.search_images(images, search), workers))
    with journal_for(Path(output), scorer.settings) as journal:
        reuser = Reuser(journal, scorer)
        table = tabulate(reuser.rows(finder.search_images(images, search, reuser.members), workers))
        save(table, output, overwrite)
    return table


def iter_scores(
    images: Sources,
    *,
    model: ModelChoice = "fast",
    heatmaps: StrPath | None = None,
    fps: float | None = None,
    encoding: str | None = None,
    workers: int | None = None,
    device: str = "auto",
    max_pixels: int = MAX_PIXELS,
) -> Iterator[Row]:
    """Like `score`, but yields each row in turn, in memory that does not grow.

    Args:
        images: As for `score`, and it may be endless. An iterator, such as a camera's frames, is not asked for its next
            item until the last one's rows have been yielded.
        model: `fast`, `accurate`, a model folder or a loaded model.
        heatmaps: A folder for pictures of what makes each image hard.
        fps: Frames to take from each second of a video. The default is 1.
        encoding: The code page of names in a zip file that does not declare it.
        workers: Images to work on at once. Above 1, an iterator is read ahead too, which is faster where its items
            are always ready.
        device: Where PyTorch backbones run: `auto`, `cpu`, `cuda` or `cuda:N`.
        max_pixels: A larger image fails at once.

    Returns:
        The rows, in order.

    Example:
        >>> {row.status for row in howhard.iter_scores("photos")}
        {'ok'}
    """
    search, scorer = Search(fps, encoding), Scorer(load_with_networks(model, device), _folder(heatmaps), max_pixels)
    if workers in (None, 1) and finder.may_be_live(images):
        return _rows_in_step(scorer, images, search, workers)
    return scorer.rows(finder.search_images(images, search), workers)


def _rows_in_step(scorer: Scorer, images: Sources, search: Search, workers: int | None) -> Iterator[Row]:
    """Not a reader on another thread: a cursor, a camera or `itertools.tee` must be used from the caller's."""
    found = False
    for inputs in finder.inputs_by_source(images, search):
        first = list(islice(refs := finder.opened(inputs, search), 2))
        found = found or bool(first)
        yield from map(scorer, first) if len(first) < 2 else scorer.rows(chain(first, refs), workers)
    if search.skipped and not found:
        raise finder.no_images_error(images, search)


def _folder(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)
