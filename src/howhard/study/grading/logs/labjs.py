"""lab.js: a row for each component as it ends, its parents included. `duration` is in milliseconds."""

import polars as pl

from howhard.study.grading.logs.practice import PRACTICE
from howhard.study.grading.logs.sheet import Layout, Response, Sheet

NAME = "lab.js"


def claims(sheet: Sheet) -> bool:
    return sheet.has("sender", "ended_on", "duration")


def layout(sheet: Sheet) -> Layout:
    # A canvas frame or a sequence ends when the screen inside it does, and repeats its parameters.
    is_screen = ~sheet.holds("sender_type", r"^flow\.|\.Frame$") & ~sheet.holds("ended_on", "^skipped$")
    answered = sheet.holds("ended_on", "^(response|form submission)$")
    return Layout(
        [Response(sheet.chosen("duration"), sheet.find("correct"), "ms", answered)],
        people=("participant_id", "openLabId", "observation"),
        names_people_once=True,
        is_trial=is_screen,
        is_practice=_inside(sheet, sheet.holds("sender", PRACTICE) & sheet.holds("sender_type", r"^flow\.")),
        screens=("sender",),
    )


def _inside(sheet: Sheet, parents: pl.Series) -> pl.Series:
    """`sender_id` is a component's place in the study: `2_0_1` is inside `2_0`."""
    places = sheet.text("sender_id")
    starts = [f"^{place}_" for place in places.filter(parents).drop_nulls().unique()]
    return ("^" + places).str.contains_any(starts).fill_null(False) if starts else sheet.everywhere(False)
