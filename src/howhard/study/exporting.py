"""A study's raw trials, under pseudonyms."""

import polars as pl

from howhard.core.files import StrPath
from howhard.data.tables.writer import require_table_path, write_table
from howhard.study.database import PSEUDONYM, Study, open_study

_SCHEMA = {
    "participant": pl.String,
    "trial": pl.Int64,
    "role": pl.String,
    "image": pl.String,
    "target": pl.String,
    "present": pl.Int8,
    "response": pl.Int8,
    "correct": pl.Int8,
    "rt_s": pl.Float64,
    "interruption": pl.String,
    "display_width": pl.Float64,
    "display_height": pl.Float64,
    "pixel_ratio": pl.Float64,
    "input_device": pl.String,
    "frame_ms": pl.Float64,
    "yes_key": pl.String,
}
_QUERY = f"""
    SELECT {PSEUDONYM}, position, role, name, target, present, response, correct, round(rt_s, 6),
           interruption, display_width, display_height, pixel_ratio, input_device, frame_ms, yes_key
    FROM trial_details JOIN participants ON participants.id = participant
    WHERE state = 'done' ORDER BY participant, position
"""
_ROWS_AT_ONCE = 20_000


def export(study: StrPath, output: StrPath | None = None) -> pl.DataFrame:
    """Every trial so far, written to `output` if it is given. It is safe while the study is being served.

    Nothing in it identifies a person: no id from a link, no completion code and no time of day.
    """
    if output:
        require_table_path(output)
    with open_study(study) as opened:
        trials = trial_table(opened)
    if output:
        write_table(trials, output, {"howhard.trials": "1"})
    return trials


def trial_table(study: Study) -> pl.DataFrame:
    cursor = study.db.execute(_QUERY)
    cursor.row_factory = None
    parts = [pl.DataFrame(schema=_SCHEMA)]
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        parts.append(pl.DataFrame(rows, _SCHEMA, orient="row"))
    return pl.concat(parts)
