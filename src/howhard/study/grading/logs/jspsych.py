"""jsPsych 6 to 8: a record for each screen, whose `trial_type` is its plugin. `rt` is in milliseconds."""

import polars as pl

from howhard.study.grading.logs import plain
from howhard.study.grading.logs.sheet import Layout, Response, Sheet

NAME = "jsPsych"

# The names under which its tutorials, and most experimenters, say what a screen is for.
_LABELS = ("task", "test_part", "trial_part", "trial_id", "trial_name", "screen", "screen_id", "phase", "exp_stage")
_MAX_KINDS = 20


def claims(sheet: Sheet) -> bool:
    plugins = sheet.holds("trial_type", "-response$|-keyboard|^(instructions|preload|categorize-image)$")
    return sheet.has("trial_type", "trial_index", "time_elapsed") or bool(plugins.any())


def layout(sheet: Sheet) -> Layout:
    time = sheet.find("rt")
    correct = plain.correct_column(sheet)
    labels = [name for name in _LABELS if 0 < sheet.text(name).drop_nulls().n_unique() <= _MAX_KINDS]
    return Layout(
        [Response(time, correct, "ms")] if time else plain.layout(sheet).responses,
        names_people_once=True,
        screens=("trial_type", *labels),
        task="trial_type",
        shows={"stimulus": sheet.holds("trial_type", "^image-|-image$") & ~sheet.holds("stimulus", r"^\[")},
        runs=_runs(sheet),
    )


def _runs(sheet: Sheet) -> pl.Series | None:
    """Both counters only rise, until another run begins. A table that names each row's person may have been sorted."""
    people = sheet.text(*plain.PEOPLE)
    if people.n_unique() > 1 and not people.has_nulls():
        return None
    index, elapsed = (sheet.text(name).cast(pl.Float64, strict=False) for name in ("trial_index", "time_elapsed"))
    if not index.count():
        return None
    restarts = (index.forward_fill().diff() < 0) & (elapsed.forward_fill().diff() < 0).fill_null(True)
    return restarts.fill_null(False).cum_sum()
