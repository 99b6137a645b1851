"""JATOS stores whatever an experiment sends it. Its export is those texts, one after another."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from howhard.core.errors import HowhardError
from howhard.study.grading.logs.sheet import MAX_SHARED_FIELDS, Record

_BETWEEN = re.compile(r"[\s,]*")
# JavaScript writes half of a character where a text was cut within an emoji.
_WHOLE_OR_HALF = re.compile(r"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w")
_OF_A_TRIAL = {"rt", "trial_type", "sender", "image", "lead_time", "annotations", "completions"}


def result_files(folder: Path) -> list[Path]:
    """The files of an unpacked results archive."""
    return sorted(folder.glob("study_result_*/comp-result_*/data.txt"))


def sitting_of(file: Path) -> Path:
    """What stands for one person: the file, or in an archive the folder of all their components."""
    return file.parent.parent if file.name == "data.txt" and file.parent.name.startswith("comp-result_") else file


def runs(text: str, source: object) -> list[list[Record]]:
    """Each list of records is one run. Records that stand alone, one on each line, are one run together."""
    text = _WHOLE_OR_HALF.sub(lambda found: found[1] or "\ufffd", text)
    return [run for run in _runs_among(list(_values(text, source)), depth=2) if run]


def _runs_among(values: list[object], depth: int) -> Iterator[list[Record]]:
    loose = []
    for value in values:
        if isinstance(value, list) and depth:
            yield from _runs_among(value, depth - 1)
        elif isinstance(value, dict) and (wrapped := _unwrapped(value)):
            yield wrapped
        elif isinstance(value, dict):
            loose.append(value)
    yield loose


def _unwrapped(value: Record) -> list[Record]:
    """OSWeb, and many experimenters, wrap the list of trials together with facts about the run."""
    lists = [cell for cell in value.values() if isinstance(cell, list) and cell and isinstance(cell[0], dict)]
    if not lists or _OF_A_TRIAL & value.keys():
        return []
    facts = {name: cell for name, cell in islice(value.items(), MAX_SHARED_FIELDS) if not isinstance(cell, list | dict)}
    return [facts | item for item in max(lists, key=len) if isinstance(item, dict)]


def _values(text: str, source: object) -> Iterator[object]:
    decoder, at = json.JSONDecoder(), 0
    while (gap := _BETWEEN.match(text, at)) and gap.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, gap.end())
        except (ValueError, RecursionError) as error:
            raise HowhardError(f"{source} is not readable JSON: {error}.") from error
        yield value
