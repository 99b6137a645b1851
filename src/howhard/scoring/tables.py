"""The score table of one run, here or on a cluster, and what it may be written over."""

from collections.abc import Mapping

from howhard.core.errors import HowhardError
from howhard.core.file_names import is_image_name
from howhard.core.files import StrPath
from howhard.data.datasets.dataset import Dataset
from howhard.data.sources.finder import Sources, paths_in
from howhard.data.sources.names import without_login
from howhard.data.sources.search import Search
from howhard.data.tables.outputs import PREDICTED_SCORES, check_table_output
from howhard.data.tables.scores import ScoreTable
from howhard.scoring.rows import Rows, first_of_each_name

_MAX_IMAGES_NAMED = 100


def inputs_of(images: Sources) -> tuple[str, ...]:
    """The sources that were named. No output has an image's ending, so a long list of images can be cut short."""
    names = [str(images.source)] if isinstance(images, Dataset) else paths_in(images)
    if len(names) > _MAX_IMAGES_NAMED:
        names = [name for name in names if not is_image_name(name) and "://" not in name]
    return tuple(map(without_login, names))


def check_score_output(images: Sources, output: StrPath | None, overwrite: bool) -> None:
    check_table_output(output, PREDICTED_SCORES, inputs=inputs_of(images), overwrite=overwrite)


def save(table: ScoreTable, output: StrPath, overwrite: bool) -> None:
    try:
        table.write(output, overwrite=overwrite)
    except HowhardError as error:
        if not 0 < table.failed == len(table):
            raise
        raise type(error)(f"No image was scored. {table[0]['image']}: {table[0]['note']} {error}") from error


def table_of(
    rows: Rows, images: Sources, search: Search, *, unique: bool, previews: Mapping[str, bytes] | None = None
) -> ScoreTable:
    return ScoreTable(
        first_of_each_name(rows) if unique else rows,
        "the predicted scores",
        dict(search.skipped),
        notes=tuple(search.notes.values()),
        inputs=inputs_of(images),
        previews=previews or {},
    )
