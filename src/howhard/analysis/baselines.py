"""The paper's baselines that look at the file or its pixels."""

from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, ImageError, require_extra
from howhard.core.files import StrPath
from howhard.core.progress import Progress
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.images.decoder import Picture
from howhard.data.images.proposals import WORKING_SIDE, edge_map, propose, working_pixels
from howhard.data.sources.refs import FileRef
from howhard.data.tables.join import match_names
from howhard.data.tables.reader import Columns, read_table
from howhard.data.tables.scores import IMAGE_COLUMN_NAMES
from howhard.networks.cache import cached_arrays

BASELINES = {
    "image_area": "image area",
    "file_size": "file size",
    "objectness": "objectness",
    "edge_strength": "edge strength",
    "segments": "number of segments",
}
METHODS = {
    "random": "Scores drawn at random from those of the fitting rows.",
    "objectness": "The sum of the 1,000 best EdgeBoxes scores, in place of the paper's objectness measure.",
    "edge_strength": "The sum of Sobel gradients on Canny edges; not the paper's edge detector.",
    "segments": "Felzenszwalb and Huttenlocher's graph-based segments, with settings of our own.",
}

_WINDOWS = 1000
# What Felzenszwalb and Huttenlocher use on images of about this size.
_SEGMENTATION = {"scale": 300, "sigma": 0.8, "min_size": 20}
_CACHE_SETTINGS = f"baselines 1, {WORKING_SIDE} px, {_WINDOWS} windows, {_SEGMENTATION}"
_SIZE_COLUMNS = Columns({"image": IMAGE_COLUMN_NAMES, "bytes": ("file_size", "size")}, headerless=True)


def image_baselines(
    dataset: Dataset,
    *,
    file_sizes: StrPath | pl.DataFrame | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> tuple[pl.DataFrame, list[str]]:
    """A row of `image` and `BASELINES` for each image that has a readable file, and why others failed."""
    require_extra("analyze", "Computing the baselines (`baselines=False` skips them)", "cv2", "skimage")
    import_module("cv2")  # Before the workers start: two threads cannot safely import it at once.
    images = dataset.images.drop_nulls("path")
    sizes = [None] * images.height if file_sizes is None else _given_sizes(file_sizes, images["image"])
    refs = [FileRef.at(path) for path in images["path"]]
    outcomes = cached_arrays(
        refs,
        _CACHE_SETTINGS,
        _measure,
        min_side=WORKING_SIDE,
        workers=workers,
        stage="Baselines",
        progress=progress,
    )
    rows, failures = [], []
    for image, ref, size, outcome in zip(images["image"], refs, sizes, outcomes, strict=True):
        if isinstance(outcome, ImageError):
            failures.append(f"{ref.id}: {outcome}")
        else:
            area, *content = outcome["values"].tolist()
            rows.append((image, area, size or Path(ref.path).stat().st_size, *content))
    return pl.DataFrame(rows, {"image": pl.String, **dict.fromkeys(BASELINES, pl.Float64)}, orient="row"), failures


def baseline_notes(dataset: Dataset, failures: list[str]) -> list[str]:
    absent = dataset.images.filter(pl.col("path").is_null())["image"]
    notes = counted(absent, "Images with no file, left out of the baselines")
    return notes + counted([f.rstrip(".") for f in failures], "Unreadable images, left out of the baselines")


def _measure(picture: Picture) -> dict[str, np.ndarray]:
    from skimage.segmentation import felzenszwalb

    pixels = working_pixels(picture.image)
    area = picture.size[0] * picture.size[1]
    objectness = propose(picture.image, _WINDOWS)[1].sum()
    segments = felzenszwalb(pixels, **_SEGMENTATION).max() + 1
    return {"values": np.array([area, objectness, edge_map(pixels)[0].sum(), segments], dtype=np.float64)}


def _given_sizes(source: StrPath | pl.DataFrame, images: pl.Series) -> list[float | None]:
    table = read_table(source, _SIZE_COLUMNS)
    sizes = np.append(table.numbers("bytes").to_numpy(), np.nan)[match_names(images, table.text("image"))]
    if len(absent := images.filter(~(sizes > 0))):
        raise HowhardError(f"{table.source} has no size for {len(absent):,} of the images, such as {absent[0]}.")
    return list(sizes)
