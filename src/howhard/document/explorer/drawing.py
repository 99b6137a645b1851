"""The explorer's HTML: its controls, and the data that its script reads."""

import base64
import gzip
from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl
from markupsafe import Markup

from howhard.document.explorer.block import Explorer, Order
from howhard.document.explorer.outline import Outline, outline, shown_columns
from howhard.document.explorer.previews import Preview, most_wanted, previews_within
from howhard.document.markup import asset, tag

_SCRIPTS = ("rows", "elements", "histogram", "large-view", "export", "explorer")
_LARGEST_PLAIN_TEXT = 2_000_000


@dataclass(frozen=True)
class Budget:
    rows: int
    picture_bytes: int


PAGE = Budget(rows=1_000_000, picture_bytes=15_000_000)
NOTEBOOK = Budget(rows=20_000, picture_bytes=1_500_000)


def script() -> Markup:
    return Markup("\n").join(asset(__package__, f"{name}.js") for name in _SCRIPTS)


def style() -> Markup:
    return asset(__package__, "explorer.css")


def draw_served(facts: Outline) -> Markup:
    """Rows and pictures are left for the script to ask the server for."""
    return tag("div.explorer", asset(__package__, "explorer.html"), _data("outline", facts))


def draw_embedded(explorer: Explorer, budget: Budget) -> Markup:
    frame = explorer.rows.collect()
    thinned = ""
    if (total := frame.height) > budget.rows:
        frame = frame[np.sort(in_order(frame, "easiest")[np.linspace(0, total - 1, budget.rows).astype(int)])]
        thinned = f"This page holds {frame.height:,} of the {total:,} rows, at even steps of their ranking."
    rows = shown_columns(frame)
    facts = outline(explorer, rows)
    wanted = most_wanted(rows["score"].to_numpy(), in_order(rows, explorer.order), facts.landmarks)
    cells = _data("rows", [column.to_list() for column in rows], compress=True)
    # Rows that take more than half as much as the pictures may do so at their cost, up to a point.
    room = int(np.clip(1.5 * budget.picture_bytes - len(cells), budget.picture_bytes / 3, budget.picture_bytes))
    previews = previews_within(room, explorer.pictures, frame, wanted)
    how_many, left_out = _left_out(previews, len(wanted), rows.height, room)
    pictures = {"previews": previews, "left_out": left_out, "notice": f"{thinned} {how_many}".strip()}
    return tag(
        "div.explorer",
        asset(__package__, "explorer.html"),
        _data("outline", facts),
        cells,
        _data("pictures", pictures),
    )


def in_order(rows: pl.DataFrame, order: Order) -> np.ndarray:
    """Rows with no score come last, and ties keep the table's order."""
    if order == "table":
        return np.arange(rows.height)
    key = pl.lit(folded(rows["image"])) if order == "name" else pl.col("score") * (-1 if order == "hardest" else 1)
    positions = pl.int_range(pl.len(), dtype=pl.UInt32).sort_by(key, nulls_last=True, maintain_order=True)
    return rows.select(positions).to_series().to_numpy()


def folded(text: pl.Series) -> pl.Series:
    """As `folded` in rows.js. Normalising is slow, and ASCII needs none."""
    is_ascii = text.str.len_bytes().sum() == text.str.len_chars().sum()
    return (text if is_ascii else text.str.normalize("NFC")).str.to_lowercase()


def _left_out(previews: dict[int, Preview], wanted: int, total: int, room: int) -> tuple[str, str]:
    """What the page says above the grid, and in place of each picture that was not tried."""
    drawn = sum("picture" in one for one in previews.values())
    if len(previews) == total:
        return "", ""
    if len(previews) == wanted and drawn < wanted / 2:
        notice = f"Of the {wanted:,} images that were tried, {wanted - drawn:,} could not be read, so no more were."
        return notice, "Not tried, because most others could not be read."
    notice = (
        f"Pictures are included for {drawn:,} of {total:,} rows, spread over the range of scores, to keep within "
        f"{room / 1e6:.3g} MB. The command “howhard view” shows them all."
    )
    return notice, "Left out to keep this page small."


def _data(name: str, value: object, *, compress: bool = False) -> Markup:
    text = msgspec.json.encode(value)
    if compress and len(text) > _LARGEST_PLAIN_TEXT:
        text = b'"%s"' % base64.b64encode(gzip.compress(text, 6, mtime=0))
    # With no "<" in it, no text can end the element.
    return tag("script", Markup(text.decode().replace("<", r"\u003c")), type="application/json", data_part=name)
