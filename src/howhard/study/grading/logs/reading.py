"""One log's timed responses to images, whichever program wrote it. Which of them are trials is settled later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

import polars as pl

from howhard.core.errors import HowhardError, require_choice, some_of
from howhard.study.grading.adjustment import COVARIATE
from howhard.study.grading.logs import plain
from howhard.study.grading.logs.formats import FORMATS
from howhard.study.grading.logs.people import people_in
from howhard.study.grading.logs.pictures import find_images, named_images
from howhard.study.grading.logs.practice import PRACTICE_PICTURE, is_practice_name, practice_rows
from howhard.study.grading.logs.sheet import Layout, NoTrialsError, Response, Sheet
from howhard.study.grading.logs.units import UNITS

CHOOSABLE_COLUMNS = ("participant", "image", "rt", "correct", "target", "present")

_NOTHING = pl.lit(None, pl.String)
_UNKNOWN = pl.lit(None, pl.Boolean)


@dataclass(frozen=True)
class Choices:
    """What the user said about the logs."""

    columns: Mapping[str, str] = field(default_factory=dict)
    where: Mapping[str, str] = field(default_factory=dict)
    adjust: Sequence[str] = ()
    time_unit: str | None = None
    one_person_per_file: bool = False
    keep_practice: bool = False

    def __post_init__(self) -> None:
        for name in self.columns:
            require_choice("column", name, CHOOSABLE_COLUMNS)
        if self.time_unit:
            require_choice("time unit", self.time_unit, UNITS)


@dataclass(frozen=True)
class Log:
    source: str
    program: str
    responses: pl.DataFrame
    """A row for each response that was awaited. `row` is its place in the file, and `time` is null if none came."""
    rows: int
    not_selected: int
    image_columns: Sequence[str]
    person_column: str | None
    defaults: Mapping[str, float]
    notes: Sequence[str]


def read_log(sheet: Sheet, choices: Choices) -> Log:
    program = next((known for known in FORMATS if known.claims(sheet)), None)
    layout = program.layout(sheet) if program else plain.layout(sheet)
    name = (program or plain).NAME
    selected = _selected(sheet, choices.where)
    wanted = selected if layout.is_trial is None else selected & layout.is_trial
    responses = _responses(sheet, layout, choices.columns, name)
    timed = [wanted & sheet.filled(one.time) & (wanted if one.given is None else one.given) for one in responses]
    images = _images(sheet, layout, choices, reduce(or_, timed), name)
    image = pl.select(pl.coalesce(*images.values())).to_series()
    if layout.file_names:
        image = image.replace(layout.file_names(image.drop_nulls().unique().to_list()))
    wanted &= image.is_not_null()
    person_column, people = people_in(sheet, layout, wanted, choices.columns, choices.one_person_per_file)
    rows = people.with_row_index("row").with_columns(
        *(sheet.text(sheet.chosen(header)).alias(COVARIATE + header) for header in choices.adjust),
        **_question(sheet, choices.columns, wanted, [*images]),
        image=image,
        role=sheet.text("role").str.to_lowercase().fill_null("main"),
        is_interrupted=sheet.text("interruption").is_not_null(),
        is_practice=_practice(sheet, layout, choices, wanted, image if name != plain.NAME else None),
        task=sheet.text(layout.task).fill_null(""),
        screen=pl.concat_str(
            pl.lit(""), *(f" {header}=" + sheet.text(header) for header in layout.screens), ignore_nulls=True
        ),
    )
    found = []
    for response, has_time in zip(responses, timed, strict=True):
        is_named = "rt" in choices.columns or choices.keep_practice
        one = rows.with_columns(
            pl.col("is_practice") | (not is_named and is_practice_name(response.time)),
            time=_times(sheet, response, wanted & has_time),
            correct=_marks(
                sheet, layout, response, wanted & has_time, name == plain.NAME or "correct" in choices.columns
            ),
            time_column=pl.lit(response.time),
            correct_column=pl.lit(response.correct, pl.String),
            unit=pl.lit(response.unit or plain.unit_in(response.time), pl.String),
            program=pl.lit(name),
        )
        found.append(one.filter(wanted if response.asked is None else wanted & (response.asked | has_time)))
    table, left_out = sheet.table, int((~selected).sum())
    return Log(
        table.source,
        name,
        pl.concat(found),
        len(table),
        left_out,
        [*images],
        person_column,
        layout.defaults,
        table.notes,
    )


def _selected(sheet: Sheet, where: Mapping[str, str]) -> pl.Series:
    selected = sheet.everywhere(True)
    for header, value in where.items():
        cells = sheet.text(sheet.chosen(header)).str.to_lowercase().fill_null("")
        selected &= cells.is_in([value.lower(), f"{value}.0"])
    if not selected.any():
        condition = " and ".join(f"{header}={value}" for header, value in where.items())
        raise NoTrialsError(f"{sheet.table.source} has no row" + (f" with {condition}." if where else "s."))
    return selected


def _responses(sheet: Sheet, layout: Layout, columns: Mapping[str, str], program: str) -> Sequence[Response]:
    responses = layout.responses
    if "rt" in columns:
        time = sheet.chosen(columns["rt"])
        responses = [one for one in responses if one.time == time] or [Response(time, plain.correct_column(sheet))]
    if "correct" in columns:
        responses = [replace(one, correct=sheet.chosen(columns["correct"])) for one in responses]
    if responses:
        return responses
    if sheet.is_headerless:
        first = ", ".join(f"{at}: {str(cell)[:30]!r}" for at, cell in enumerate(sheet.table.frame.row(0)[:12], 1))
        like = "" if program == plain.NAME else f", like {program}'s logs"
        raise NoTrialsError(
            f"{sheet.table.source} has no header{like}. Give its columns by number, with `columns={{'image': …}}` and "
            f"`columns={{'rt': …}}`. Its first row is {first}."
        )
    raise NoTrialsError(
        f"{sheet.table.source}{_looks_like(program)} has no 'rt' column of response times. "
        f"It has: {some_of(sheet.headers, 12)}. Name the one with `columns={{'rt': …}}`."
    )


def _looks_like(program: str) -> str:
    return "" if program == plain.NAME else f" looks like a log from {program}, but"


def _images(sheet: Sheet, layout: Layout, choices: Choices, timed: pl.Series, program: str) -> dict[str, pl.Series]:
    if header := sheet.chosen(choices.columns["image"]) if "image" in choices.columns else layout.image:
        return {header: named_images(sheet, header, has_screens=bool(layout.screens))}
    if not timed.any():
        raise NoTrialsError(f"{sheet.table.source}{_looks_like(program)} has no timed response.")
    if found := find_images(sheet, layout, timed):
        return found
    raise NoTrialsError(
        f"{sheet.table.source}{_looks_like(program)} has no 'image' column, and no timed row names an image file. "
        f"It has: {some_of(sheet.headers, 12)}. Name the one with `columns={{'image': …}}`."
    )


def _question(
    sheet: Sheet, columns: Mapping[str, str], rows: pl.Series, images: Sequence[str]
) -> dict[str, pl.Series | pl.Expr]:
    """What was searched for, and whether it was there."""
    target = sheet.chosen(columns["target"]) if "target" in columns else sheet.find("target")
    worded = (header for header in sheet.matching(r"(?i).*(target|cond|type).*"))
    worded_header = next((found[0] for found in worded if sheet.values(found[0]) == {"present", "absent"}), None)
    present = sheet.chosen(columns["present"]) if "present" in columns else sheet.find(*plain.PRESENT) or worded_header
    return {
        "target": _NOTHING if target in (None, present, *images) else sheet.text(target),
        "present": _truths(sheet, present, rows, is_sure="present" in columns),
    }


def _practice(sheet: Sheet, layout: Layout, choices: Choices, rows: pl.Series, image: pl.Series | None) -> pl.Series:
    if choices.keep_practice:
        return sheet.everywhere(False)
    found = practice_rows(sheet, rows, exempt=[sheet.chosen(header) for header in choices.where])
    if image is not None:
        found |= image.str.contains(PRACTICE_PICTURE).fill_null(False)
    return found if layout.is_practice is None else found | layout.is_practice


def _times(sheet: Sheet, response: Response, rows: pl.Series) -> pl.Series:
    cells = sheet.table.frame[response.time]
    if cells.dtype == pl.String and cells.str.starts_with("[").any():
        # Set to store every key or click, a program writes a list: [0.53, 0.9].
        listed = cells.str.extract(r"^\[(.*)\]$").str.replace_all(r"np\.float\d+|[()'\" ]", "").str.split(",")
        cells = (listed.list.last() if response.last_counts else listed.list.first()).fill_null(cells)
    return sheet.only(response.time, rows, cells).numbers(response.time)


def _marks(sheet: Sheet, layout: Layout, response: Response, rows: pl.Series, is_sure: bool) -> pl.Series | pl.Expr:
    if response.correct and layout.statuses and sheet.values(response.correct) <= layout.statuses.keys():
        return sheet.text(response.correct).replace_strict(layout.statuses, default=None, return_dtype=pl.Boolean)
    return _truths(sheet, response.correct, rows, is_sure=is_sure)


def _truths(sheet: Sheet, header: str | None, rows: pl.Series, *, is_sure: bool) -> pl.Series | pl.Expr:
    """A column that only has the right name may hold something else, such as the key that was correct."""
    if header is None:
        return _UNKNOWN
    try:
        return sheet.only(header, rows, sheet.text(header).str.replace("(?i)^target[-_ ]", "")).booleans(header)
    except HowhardError:
        if is_sure:
            raise
        return _UNKNOWN
