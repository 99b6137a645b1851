"""Practice, by the names that experimenters give it."""

import re
from collections.abc import Collection

import polars as pl

from howhard.study.grading.logs.sheet import Sheet

_WORD = r"(prac(t|ti[cs]e|tice)?|warm[-_ ]?up|training|tutorial|übung|uebung|oefen(ing)?)"
# Polars has no look-behind, so the names that mean "not practice" have a pattern of their own.
PRACTICE = r"pra[ck]ti[cs]e|(^|[^a-z])prac|prac($|[^a-z])|warm[-_ ]?up|training|tutorial|übung|uebung|oefen"
_NOT_PRACTICE = r"(^|[^a-z])(no|non|not|post|after)[-_ ]?(prac|train)"
_EXACTLY = rf"^{_WORD}[-_ ]?(trials?|block|phase|list|proc)?[-_ ]?\d*$"
_LABEL = (
    r"(?i).*(role|block|phase|task|display|procedure|running|sender|type|condition|part\b|stage|screen|mode|section).*"
)
_FLAG = rf"(?i)(spreadsheet: )?(is[-_ ]?)?{_WORD}([-_ ]?trial)?"
_LONGEST_LABEL = 50
PRACTICE_PICTURE = r"(?i)(^|[/\\])(prac|practice|warm[-_ ]?up)([-_ ]?(images|imgs?|stim\w*))?[-_ \d]*[/\\.]"


def is_practice_name(name: str) -> bool:
    return bool(re.search(PRACTICE, name, re.IGNORECASE) and not re.search(_NOT_PRACTICE, name, re.IGNORECASE))


def practice_rows(sheet: Sheet, trials: pl.Series, exempt: Collection[str]) -> pl.Series:
    """Where a flag is set, or a label of the block or screen says so. The user has ruled on the `exempt` columns."""
    found = sheet.everywhere(False)
    for header in {match[0] for match in sheet.matching(_FLAG)} - {*exempt}:
        found |= sheet.holds(header, rf"^(1(\.0)?|true|yes|y|{_WORD})$")
    for header in {match[0] for match in sheet.matching(_LABEL)} - {*exempt}:
        named = sheet.holds(header, PRACTICE) & ~sheet.holds(header, rf"{_NOT_PRACTICE}|.{{{_LONGEST_LABEL}}}")
        # A name that every trial shares, such as "Search with practice", is that of the whole task.
        found |= sheet.holds(header, _EXACTLY) if named.filter(trials).all() else named
    return found
