"""Gorilla: a row for each event on a screen, of which few are responses. `Reaction Time` is in milliseconds."""

import polars as pl

from howhard.study.grading.logs.sheet import Layout, Response, Sheet

NAME = "Gorilla"

_PEOPLE = ("Participant Private ID", "Participant Public ID")


def claims(sheet: Sheet) -> bool:
    return sheet.has("Reaction Time") and bool(sheet.find(*_PEOPLE) and sheet.find("Zone Type", "Response Type"))


def layout(sheet: Sheet) -> Layout:
    if sheet.has("Zone Type"):
        # Task Builder 1. A marked zone logs attempts, and steps towards them. Sounds that are played have attempts too.
        screens = ["Display", "Screen Number", "Screen Name", "Zone Type"]
        is_response = sheet.holds("Zone Type", "^response|_response$")
        if (attempts := is_response & sheet.filled("Attempt")).any():
            is_response = attempts
        timed_out = sheet.holds("Timed Out", "^(1|true)")
    else:
        screens = ["Display", "Screen"]
        is_response, timed_out = (sheet.holds("Response Type", name) for name in ("^response$", "^timed.?out$"))
    is_first = ~_repeats(sheet, is_response, [*_PEOPLE, "Tree Node Key", "Trial Number", *screens])
    return Layout(
        [Response(sheet.chosen("Reaction Time"), sheet.find("Correct"), "ms", is_response & ~timed_out)],
        people=_PEOPLE,
        is_trial=(is_response & is_first) | timed_out,
        screens=["Task Name", *(name for name in screens if name != "Zone Type")],
        task="Task Name",
    )


def _repeats(sheet: Sheet, is_response: pl.Series, names: list[str]) -> pl.Series:
    """A second try at the same screen."""
    if not sheet.filled("Trial Number").any():
        return sheet.everywhere(False)
    rows = pl.DataFrame({"is_response": is_response, **{name: sheet.text(name) for name in names}})
    return rows.select(pl.col("is_response").cum_sum().over(pl.struct(names).rle_id()) > 1).to_series()
