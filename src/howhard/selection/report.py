"""The document of a `Selection`."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from howhard.data.sources.finder import ref_from_id
from howhard.data.tables.scores import ScoreTable
from howhard.document.blocks import Block, Card, Gallery, Section, Table, Text
from howhard.document.document import Document
from howhard.document.plots import Axis, Chart, Line
from howhard.scoring.report import explorer
from howhard.selection.near_copies import NearCopies
from howhard.selection.result import Selection

_LEADS = {
    "easiest": "The {n:,} easiest of {total:,} scored images.",
    "hardest": "The {n:,} hardest of {total:,} scored images.",
    "diverse": "{n:,} of {total:,} scored images, chosen to cover the set.",
    "distinct": "{n:,} of {total:,} scored images: one of each group of near-copies.",
    "buckets": "{n:,} images in {parts:,} buckets, easiest first.",
    "stages": "{n:,} images in {parts:,} stages, each of which holds the easier ones too.",
    "splits": "{n:,} images in {parts:,} splits, dealt to be equally difficult.",
}
_BINS = 20
_LIKE_THE_WHOLE = ("splits", "diverse", "distinct")
_GROUPS_SHOWN, _COPIES_SHOWN = 6, 6


def document(result: Selection) -> Document:
    rows = [[p.name, f"{p.n:,}", *(f"{x:.3f}" for x in (p.mean_score, p.min_score, p.max_score))] for p in result.parts]
    images = ScoreTable(result.table.with_columns(path=result.files))
    candidates = result.candidates
    return Document(
        "Selected images",
        [
            Table(["Part", "Images", "Mean score", "Lowest", "Highest"], rows),
            _spread(result) if result.kind in _LIKE_THE_WHOLE else None,
            Section("The largest groups of near-copies", list(_largest_groups(result.near_copies))),
            Section("The images", [explorer(images, order="table", detail=len(result.parts) > 1)]),
        ],
        lead=_LEADS[result.kind].format(n=result.n, total=result.join.matched, parts=len(result.parts)),
        notes=result.notes,
        made_from={"Scores": candidates.source, "Dataset": candidates.dataset and candidates.dataset.source},
    )


def _spread(result: Selection) -> Chart:
    everything = result.join.scores[result.join.scored]
    edges = np.histogram_bin_edges(everything, min(_BINS, 2 + len(everything) // 15))
    scores, middles = result.candidates.rows["score"].to_numpy(), (edges[1:] + edges[:-1]) / 2

    def shares(values: np.ndarray) -> np.ndarray:
        return np.asarray(100 * np.histogram(values, edges)[0] / len(values))

    lines = [Line(middles, shares(scores[rows]), name=name) for name, rows in result.members.items()]
    whole = Line(middles, shares(everything), name="all scored images", colour="grey", dashed=True)
    return Chart(
        "How each part's scores are spread", Axis("score"), Axis("% of the part", include=[0]), [*lines, whole]
    )


def _largest_groups(copies: NearCopies | None) -> Iterator[Block]:
    if copies is None or not copies.groups:
        return
    yield Text(f"{copies.images_in_groups:,} images are near-copies, in {copies.groups:,} groups.", detail=True)
    sizes = copies.table.group_by("group").len().filter(pl.col("len") > 1)
    for group, size in sizes.sort("len", "group", descending=[True, False]).head(_GROUPS_SHOWN).iter_rows():
        members = copies.table.filter(group=group).head(_COPIES_SHOWN).select("file", "image").iter_rows()
        yield Gallery([Card(ref_from_id(file), image) for file, image in members], total=size)
