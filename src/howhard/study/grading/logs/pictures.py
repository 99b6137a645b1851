"""Which image each row of a log showed."""

import re

import polars as pl

from howhard.core.errors import some_of
from howhard.core.file_names import IMAGE_ENDINGS
from howhard.study.grading.logs.plain import IMAGES
from howhard.study.grading.logs.sheet import DoubtError, Layout, Sheet

_ENDINGS = "|".join(ending[1:] for ending in sorted({*IMAGE_ENDINGS, ".svg"}))
_FILE = rf"(?i)^[^<\[{{][^<\n]*\.({_ENDINGS})(\?\S*)?$"
_SOURCE = r"""(?i)<img\b[^>]*?\ssrc\s*=\s*(?:"([^"]+)"|'([^']+)'|([^\s"'>]+))"""
# Pictures beside the one that was judged, and those that were picked as the answer.
_BYSTANDER = re.compile(r"(?i)mask|feedback|fixation|instr|answer|resp|corr|choice|chosen|click|select|prev")


def image_names(cells: pl.Series, is_image: pl.Series | bool = False) -> pl.Series:
    """The file that a cell names, or that its one `<img>` shows. Null for anything else, unless it `is_image`."""
    cell = pl.lit(cells)
    source = pl.coalesce(cell.str.extract(_SOURCE, group) for group in (1, 2, 3)).str.replace_all("&amp;", "&")
    name = pl.when(cell.str.count_matches(r"(?i)<img\b") == 1).then(source).when(cell.str.contains(_FILE) | is_image)
    # A link's password and signature are secrets, and differ from one showing to the next.
    public = name.then(cell).str.replace(r"^(\w+://)[^/]*@", "$1").str.replace(rf"(?i)(\.({_ENDINGS}))\?.*", "$1")
    names = pl.select(public).to_series()
    return names.set(names.str.starts_with("data:").fill_null(False), None)


def named_images(sheet: Sheet, header: str, *, has_screens: bool) -> pl.Series:
    """A column that is known to hold the images. Among screens, it may hold instructions too."""
    files = image_names(sheet.text(header))
    return files if has_screens and files.count() else image_names(sheet.text(header), True)


def find_images(sheet: Sheet, layout: Layout, timed: pl.Series) -> dict[str, pl.Series]:
    """The columns that hold the images of the `timed` rows. Several may, if each serves another block."""
    usual = [header for header in dict.fromkeys(map(sheet.find, IMAGES)) if header]
    with_files = sheet.table.frame.select(pl.col(pl.String).str.contains(rf"(?i)\.({_ENDINGS})").any())
    others = [one.name for one in with_files if one[0] and one.name not in usual and not _BYSTANDER.search(one.name)]
    found = {
        header: names
        for header in usual + others
        if (names := image_names(sheet.text(header), layout.shows.get(header, False))).filter(timed).count()
    }
    varied = {header: names for header, names in found.items() if names.filter(timed).drop_nulls().n_unique() > 1}
    if varied:
        return _without_rivals(sheet, varied, usual, timed)
    # A program may be given names with no ending. But jsPsych's `stimulus` is text, unless its plugin shows an image.
    for header in usual:
        if header not in found and header not in layout.shows and sheet.filled(header).filter(timed).any():
            return {header: sheet.text(header)}
    return dict([*found.items()][:1])


def _without_rivals(
    sheet: Sheet, found: dict[str, pl.Series], usual: list[str], timed: pl.Series
) -> dict[str, pl.Series]:
    kept: dict[str, pl.Series] = {}
    for header, names in found.items():
        rivals = [other for other in kept if (_file(names) != _file(kept[other])).filter(timed).any()]
        if rivals and rivals[0] not in usual:
            raise DoubtError(
                f"{sheet.table.source} has several images in a trial: {some_of(map(repr, found), 6)}. "
                "Name the one to score with `columns={'image': …}`."
            )
        if not rivals:
            kept[header] = names
    return kept


def _file(names: pl.Series) -> pl.Series:
    return names.str.replace(r".*[/\\]", "")
