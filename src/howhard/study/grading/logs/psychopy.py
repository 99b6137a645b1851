"""PsychoPy and Pavlovia: a row for each turn of a loop, and columns named `component.field`. Times are in seconds."""

from functools import reduce
from operator import or_

import polars as pl

from howhard.study.grading.logs import plain
from howhard.study.grading.logs.practice import is_practice_name
from howhard.study.grading.logs.sheet import Layout, NoTrialsError, Response, Sheet

NAME = "PsychoPy"

# A keyboard or slider has `rt`, a mouse `time`, and a button `timesOn`.
_TIME = r"(?i)(.+)\.(rt|time|timesOn)"
_LOOP = r"(.+)\.(?i:thisN)"
_SUMMARY = r".+\.(rt|keys|corr|time)_(mean|raw)"


def claims(sheet: Sheet) -> bool:
    return bool(
        sheet.find("psychopyVersion") or sheet.matching(rf"{_LOOP}|{_SUMMARY}|.+\.(?i:rt|corr|keys|leftButton)")
    )


def layout(sheet: Sheet) -> Layout:
    if sheet.matching(_SUMMARY):
        raise NoTrialsError(
            f"{sheet.table.source} is PsychoPy's summary of one loop. The trials are in the .csv file beside it."
        )
    # In a loop that holds another, PsychoPy 2024 repeats each column under the loop's name.
    loops = [found[1] for found in sheet.matching(_LOOP)]
    times = [
        found
        for found in sheet.matching(_TIME)
        if (found[2] != "time" or sheet.find(f"{found[1]}.x", f"{found[1]}.leftButton"))
        and not any(found[0].startswith(f"{loop}.") and found[0][len(loop) + 1 :] in sheet.table for loop in loops)
    ]
    # A script that logs its own `rt` beside the components' means that one.
    responses = plain.layout(sheet).responses or [_response(sheet, *found.groups()) for found in times]
    return Layout(responses, is_practice=_in_practice_loop(sheet, loops), runs=sheet.text("date"))


def _response(sheet: Sheet, component: str, field: str) -> Response:
    # A keyboard that got no key leaves no time, but still writes these.
    traces = [name for name in (f"{component}.keys", f"{component}.corr") if sheet.has(name)]
    asked = sheet.text(*traces[::-1]).is_not_null() if traces else None
    return Response(f"{component}.{field}", sheet.find(f"{component}.corr"), "s", None, asked, field == "time")


def _in_practice_loop(sheet: Sheet, loops: list[str]) -> pl.Series:
    practice, others = (
        reduce(or_, (sheet.filled(f"{loop}.thisN") for loop in names), sheet.everywhere(False))
        for names in ([*filter(is_practice_name, loops)], [loop for loop in loops if not is_practice_name(loop)])
    )
    # A loop around the whole experiment is not practice, whatever it is called.
    return practice & ~others if others.any() and practice.filter(others).all() else practice
