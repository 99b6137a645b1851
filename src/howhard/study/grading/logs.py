"""Read one file of trials, whichever program logged it."""

from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from howhard.core.errors import HowhardError, require_choice, some_of
from howhard.core.files import StrPath
from howhard.data.tables.cells import Table, column_key
from howhard.data.tables.reader import Columns, read_table

UNITS = {"s": 1, "ms": 1000}
CHOOSABLE_COLUMNS = ("participant", "image", "rt", "correct", "target")

_SECOND_NAMES = ("rt_s", "rt_sec", "rt_seconds", "response_time_s", "reaction_time_s")
_MILLISECOND_NAMES = ("rt_ms", "rt_msec", "response_time_ms", "reaction_time_ms")
_UNIT_OF_HEADER = {
    **dict.fromkeys(map(column_key, _SECOND_NAMES), "s"),
    **dict.fromkeys(map(column_key, _MILLISECOND_NAMES), "ms"),
}
_REQUIRED = {
    "image": ("stimulus", "image_id", "image_name", "image_file", "image_path", "file_name"),
    "rt": (*_SECOND_NAMES, *_MILLISECOND_NAMES, "response_time", "reaction_time", "key_resp.rt"),
}
_OPTIONAL = {
    "participant": ("participant_id", "subject", "subject_id", "worker_id", "prolific_pid", "run_id"),
    "correct": ("is_correct", "corr", "accuracy", "acc", "key_resp.corr"),
    **dict.fromkeys(("target", "present", "role", "interruption", "trial_type"), ()),
}
# A median between these could be a very slow crowd in seconds or an impossibly fast one in milliseconds.
_MAX_MEDIAN_SECONDS, _MIN_MEDIAN_MILLISECONDS = 20, 150


def read_log(
    source: StrPath | pl.DataFrame, chosen: Mapping[str, str], where: Mapping[str, str], unit: str | None
) -> pl.DataFrame:
    """Every row, with `set_aside` saying why it is not an answer, or null if it is one."""
    for name in chosen:
        require_choice("column", name, CHOOSABLE_COLUMNS)
    filters = {f"where {header}": header for header in where}
    optional = {**_OPTIONAL, **dict.fromkeys(filters, ())}
    table = read_table(source, Columns(_REQUIRED, optional, {**chosen, **filters}))
    wanted = _text(table, "image").is_not_null()
    for name, header in filters.items():
        wanted &= (_text(table, name).str.to_lowercase() == where[header].lower()).fill_null(False)
    if not wanted.any():
        condition = " and ".join(["an image", *(f"{header}={value}" for header, value in where.items())])
        raise HowhardError(f"{table.source} has no row with {condition}.")
    rows = _parsed(replace(table, frame=table.frame.filter(wanted), lines=table.lines.filter(wanted)), unit)
    return pl.concat(
        [rows, pl.DataFrame({"set_aside": ["not_a_trial"] * int((~wanted).sum())}, {"set_aside": pl.String})],
        how="diagonal",
    )


def _text(table: Table, column: str) -> pl.Series:
    cells = table.frame[column] if column in table else pl.repeat(None, len(table), eager=True)
    return cells.cast(pl.String).alias(column)


def _parsed(table: Table, unit: str | None) -> pl.DataFrame:
    unknown = pl.lit(None, pl.Boolean)
    rows = pl.DataFrame(_text(table, name) for name in ("image", "target", "role", "interruption", "trial_type"))
    rows = rows.with_columns(
        participant=table.text("participant") if "participant" in table else pl.lit(None, pl.String),
        role=pl.col("role").str.to_lowercase().fill_null("main"),
        correct=table.booleans("correct") if "correct" in table else unknown,
        # Only our own export is known to spell this column as true and false.
        present=table.booleans("present") if "present" in table and "interruption" in table else unknown,
        rt_s=_times(table),
    )
    rows = rows.with_columns(pl.col("participant").str.normalize("NFC"))
    answered = pl.col("rt_s").is_not_null()
    if rows["correct"].is_not_null().any():
        answered &= pl.col("correct").is_not_null()
    screens = rows.filter(answered)["trial_type"].unique().sort()
    is_jspsych = bool(screens.str.contains("-response|-keyboard|^instructions$").any())
    if is_jspsych and len(screens) > 1:
        raise HowhardError(
            f"{table.source} has times for several kinds of screen: {some_of(screens)}. "
            f"Pick the trials, as in --where trial_type={screens[-1]}."
        )
    set_aside = (
        pl.when(pl.col("trial_type") != screens[0] if is_jspsych else pl.lit(False))
        .then(pl.lit("not_a_trial"))
        .when(role="practice")
        .then(pl.lit("practice"))
        .when(pl.col("interruption").is_not_null())
        .then(pl.lit("interrupted"))
        .when(~answered)
        .then(pl.lit("unanswered"))
    )
    median = rows.select(pl.col("rt_s").filter(answered & (pl.col("rt_s") > 0)).median()).item()
    unit = unit or _unit(table, median, is_jspsych)
    require_choice("time unit", unit, UNITS)
    rows = rows.with_columns(rt_s=pl.col("rt_s") / UNITS[unit], set_aside=set_aside)
    return rows.drop("interruption", "trial_type")


def _times(table: Table) -> pl.Series:
    if table.frame["rt"].dtype == pl.String:
        # PsychoPy writes a list, such as [0.53], when it is set to store all keys.
        bare = pl.col("rt").str.strip_prefix("[").str.strip_suffix("]")
        table = replace(table, frame=table.frame.with_columns(bare))
    return table.numbers("rt")


def _unit(table: Table, median: float | None, is_jspsych: bool) -> str:
    if median is None:
        return "s"
    header = table.headers["rt"]
    stated = _UNIT_OF_HEADER.get(column_key(header), "ms" if is_jspsych else None)
    likely = "s" if median <= _MAX_MEDIAN_SECONDS else "ms" if median >= _MIN_MEDIAN_MILLISECONDS else None
    if stated and likely in (stated, None):
        return stated
    if likely and not stated:
        return likely
    raise HowhardError(
        f"{table.source}: the median of column '{header}' is {median:g}, which leaves its unit in doubt. "
        "Give --time-unit s or --time-unit ms."
    )
