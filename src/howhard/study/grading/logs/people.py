"""Who gave each answer. A sitting is one run of the experiment, and a person has one or more."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from statistics import median
from typing import Any

import polars as pl

from howhard.data.tables.spelling import spelling_key
from howhard.study.grading.logs import plain
from howhard.study.grading.logs.sheet import Layout, Sheet
from howhard.study.grading.remarks import Remark

_PLACEHOLDER = re.compile(r"(?i)0+(\.0)?|9{2,}|-1|x+|test|demo|debug|pilot|default|anon\w*|unknown|participant|[{$%].*")
_RECRUITERS_ID = re.compile(r"[0-9a-f]{24}|A[0-9A-Z]{11,20}")
_NEARLY_ALL = 0.8
_TOO_MANY_FOR_CHANCE = 10

_Sitting = dict[str, Any]


def people_in(
    sheet: Sheet, layout: Layout, trials: pl.Series, columns: Mapping[str, str], is_one_person: bool
) -> tuple[str | None, pl.DataFrame]:
    """The column of ids, and each row's `id`, `run` and `session`. Any of them may be unknown."""
    header = None if is_one_person else _id_column(sheet, layout, columns.get("participant"))
    runs = layout.runs
    # A column of the usual name may hold the time of each trial, and not of its run.
    if runs is None or runs.n_unique() > max(1, len(runs) / 2):
        runs = sheet.text()
    parts = sheet.text() if sheet.parts is None else sheet.parts
    people = pl.DataFrame(
        {"id": sheet.text(header), "part": parts, "run": runs, "session": sheet.text(*plain.SESSIONS)}
    )
    run = pl.concat_str("part", pl.col("run").forward_fill().backward_fill(), separator=" ", ignore_nulls=True)
    name = pl.col("id").str.normalize("NFC").replace(["undefined", "null", "None", "nan"], None)
    people = people.select(id=name, run=pl.lit("") if is_one_person else run, session="session")
    names = pl.col("id").drop_nulls()
    if layout.names_people_once:
        people = people.with_columns(
            pl.col("id").fill_null(pl.when(names.n_unique() == 1).then(names.first()).over("run"))
        )
    is_gap = people.select(pl.col("id").is_null() & (names.len().over("run") > 0)).to_series() & trials
    if header and is_gap.any():
        sheet.table.reject(header, is_gap, "is empty. Fill it in, or delete the row")
    return header, people


def _id_column(sheet: Sheet, layout: Layout, chosen: str | None) -> str | None:
    if chosen:
        return sheet.chosen(chosen)
    headers = [header for header in map(sheet.find, (*layout.people, *plain.PEOPLE)) if header]
    telling = (header for header in headers if not all(map(_PLACEHOLDER.fullmatch, sheet.values(header))))
    return next(telling, headers[0] if headers else None)


def name_people(answers: pl.DataFrame, *, trust_ids: bool) -> tuple[pl.Series, list[Remark]]:
    """Each answer's participant, from its `id`, `file`, `owner`, `run` and `session`. Null for a copy of other rows."""
    keys = ["file", "owner", "run", "id"]
    sittings = answers.group_by(keys, maintain_order=True).agg(
        pl.first("session"),
        count=pl.len(),
        images=pl.col("image").unique().hash(),
        content=(pl.struct("image", pl.col("rt_s").round(3)).hash() % 2**32).sum(),
    )
    originals, copies = _without_copies(sittings.rows(named=True))
    by_id: defaultdict[str | None, list[_Sitting]] = defaultdict(list)
    for sitting in originals:
        by_id[sitting["id"]].append(sitting)
    repeated = {name: own for name, own in by_id.items() if name is not None and len(own) > 1}
    counts = Counter(len(own) for name, own in by_id.items() if name is not None)
    shared = {name for name, own in repeated.items() if not trust_ids and _is_shared(name, own, counts)}
    runs: Counter[str] = Counter()
    names = {}
    for sitting in originals:
        name = sitting["id"]
        if name is None or name in shared:
            runs[sitting["file"]] += 1
            name = sitting["owner"] + (f" (run {runs[sitting['file']]})" if runs[sitting["file"]] > 1 else "")
        names[tuple(map(sitting.get, keys))] = name
    named = sittings.select(*keys, participant=pl.Series([*map(names.get, sittings[keys].rows())], dtype=pl.String))
    people = answers[keys].join(named, on=keys, nulls_equal=True, maintain_order="left")["participant"]
    return people, [*_remarks(sorted(repeated.keys() - shared), sorted(shared), copies), *_alike(by_id.keys() - {None})]


def _without_copies(sittings: list[_Sitting]) -> tuple[list[_Sitting], list[str]]:
    """One run may be saved as both CSV and JSON, or stand in its own file and in a merged one."""
    first_file: dict[object, str] = {}
    originals, copies = [], []
    for sitting in sittings:
        is_telling = sitting["id"] is not None or sitting["count"] >= _TOO_MANY_FOR_CHANCE
        key = sitting["id"], sitting["content"], is_telling or PurePath(sitting["file"]).with_suffix("")
        if first_file.setdefault(key, sitting["file"]) == sitting["file"]:
            originals.append(sitting)
        else:
            copies.append(sitting["file"])
    return originals, [*dict.fromkeys(copies)]


def _is_shared(name: str, own: list[_Sitting], counts: Counter[int]) -> bool:
    """Whether different people left one id: it has more sittings than others do, and is a default or repeats a task."""
    if _RECRUITERS_ID.fullmatch(name) or len({sitting["session"] for sitting in own} - {None}) == len(own):
        return False
    others = [*(counts - Counter([len(own)])).elements()]
    if _PLACEHOLDER.fullmatch(name):
        return len(own) > median(others or [1])
    longest = {*max(own, key=lambda sitting: sitting["count"])["images"]}
    whole = sum(len(longest.intersection(sitting["images"])) >= _NEARLY_ALL * len(longest) for sitting in own)
    return whole > (2 * median(others) if others else 1)


def _remarks(merged: list[str], shared: list[str], copies: list[str]) -> Iterator[Remark]:
    if merged:
        yield Remark(
            "Some ids are in several files or runs. Unless `one_person_per_file=True` is given, each is taken for one "
            "person.",
            merged,
        )
    if shared:
        yield Remark(
            "Some ids seem to be left unchanged from one person to the next. Unless their column is named with "
            "`columns={'participant': …}`, each of their runs is taken for another person.",
            shared,
        )
    if copies:
        yield Remark("Some files repeat the answers of another, which were counted once.", copies)


def _alike(names: set[Any]) -> Iterator[Remark]:
    """An id is opaque, so it is never respelled."""
    keys = {name: spelling_key(name).casefold() for name in sorted(names)}
    uses = Counter(keys.values())
    if alike := [repr(name) for name, key in keys.items() if uses[key] > 1]:
        yield Remark("Some participant ids look alike, but were taken to differ.", alike)
