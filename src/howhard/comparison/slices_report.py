"""The page for `Slices`."""

import numpy as np
import polars as pl

from howhard.comparison.comparison import METRICS
from howhard.comparison.slicing import Slices
from howhard.comparison.summary import slice_table
from howhard.data.datasets.dataset import CORNERS
from howhard.data.sources.refs import FileRef
from howhard.document.charts import chart_uri, literal, new_chart
from howhard.document.page import draw_box, picture_uri, render, thumbnail

_SHOWN_FAILURES = 24
_MOST_LABELLED_BUCKETS = 10
_BOX_COLOURS = {"missed": "#19c2ff", "false alarm": "#ff5a1f"}


def page(result: Slices) -> str:
    shown = result.failures.unique("image", keep="first", maintain_order=True).head(_SHOWN_FAILURES)
    cards = [
        row
        | {"uri": _picture(result.mistakes.filter(image=row["image"], model=row["model"]))}
        | {"others": result.failures.filter(image=row["image"]).height - 1}
        for row in shown.iter_rows(named=True)
    ]
    return render(
        "slices.html",
        result=result,
        metric=METRICS[result.metric],
        chart=_chart(result),
        table=slice_table(result),
        cards=cards,
        failed_images=result.failures["image"].n_unique(),
    )


def _chart(result: Slices) -> str:
    axes = new_chart("score, easiest to hardest", METRICS[result.metric], height=3.8)
    places, lines = np.arange(1, len(result.buckets) + 1), []
    for at, model in enumerate(result.models):
        # Side by side, so that one model's intervals do not hide another's.
        x = places + (at - (len(result.models) - 1) / 2) * min(0.04, 0.4 / len(result.models))
        value, low, high = np.array([(e.value, e.low, e.high) for e in model.buckets]).T
        lines += axes.plot(x, value, "o-")
        axes.vlines(x, low, high, color=lines[-1].get_color(), linewidth=2, alpha=0.45)
    if len(places) <= _MOST_LABELLED_BUCKETS:
        axes.set_xticks(places, [f"{b.min_score:.2f}–{b.max_score:.2f}" for b in result.buckets])
    else:
        axes.set_xlabel("bucket, easiest to hardest")
    axes.legend(lines, [literal(model.name) for model in result.models], frameon=False)
    return chart_uri(axes)


def _picture(mistakes: pl.DataFrame) -> str | None:
    path = mistakes["path"][0]
    if path is None or (image := thumbnail(FileRef.at(path))) is None:
        return None
    for kind, *corners in mistakes.drop_nulls("left").select("kind", *CORNERS).iter_rows():
        draw_box(image, corners, _BOX_COLOURS[kind])
    return picture_uri(image)
