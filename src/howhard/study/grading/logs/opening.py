"""From a folder to its logs, and from a log to its cells."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from howhard.core.errors import HowhardError, UsageError
from howhard.core.file_names import is_image_name
from howhard.core.text import read_text
from howhard.data.tables.cells import Table, column_key
from howhard.data.tables.reader import read_whole_table, records_table
from howhard.data.walking import ending, files_in, files_under
from howhard.study.grading.logs import eprime, jatos, label_studio, plain
from howhard.study.grading.logs.sheet import NoTrialsError, Record, Sheet

_BINARY = (".parquet", ".xlsx", ".xls", ".zip", ".jrzip")
_IS_LOG = ending(".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_TIME_HEADERS = {*map(column_key, (*plain.TIMES, "lead_time", "ended_on"))}
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{])')


def log_files(paths: Sequence[Path]) -> list[Path]:
    """Each file once."""
    files = [file for path in paths for file in (_logs_in(path) if path.is_dir() else [path])]
    if not files:
        raise UsageError("Give at least one file of trials.")
    return list({file.resolve(): file for file in files}.values())


def _logs_in(folder: Path) -> list[Path]:
    """Beside logs, a subfolder may hold pilots or rejects. So other folders are entered only if there are none."""
    files = jatos.result_files(folder) or files_in(folder, _IS_LOG) + files_in(folder / "data", _IS_LOG)
    files = files or [folder / name for name in files_under(folder, _IS_LOG)]
    if not files:
        raise HowhardError(f"{folder} holds neither a study nor CSV, JSON, text, Excel or Parquet files of trials.")
    return files


def open_log(source: Path | pl.DataFrame, named: Collection[str]) -> Sheet:
    """`named` are the headers that the user gave, which help to find the header's row."""
    if isinstance(source, Path) and source.suffix.lower() not in _BINARY:
        text = read_text(source)
        if _JSON.match(text):
            return _from_runs(source, jatos.runs(text, source))
        if text.lstrip().startswith(eprime.OPENING):
            return _from_runs(source, eprime.runs(text))
        if "\n" not in text.strip():
            raise NoTrialsError(f"{source} has no rows.")
    keys = _TIME_HEADERS | {column_key(name) for name in named if not name.isdecimal()}
    table = read_whole_table(
        source, lambda row: any(column_key(cell) in keys or cell.lower().endswith(".rt") for cell in row)
    )
    if Sheet(table).is_headerless:
        table = read_whole_table(source, _is_only_words)
    return _split_at_headers(table)


def _is_only_words(row: Sequence[str]) -> bool:
    cells = [*filter(None, row)]
    return len(cells) > 1 and not any(is_image_name(cell) or re.fullmatch(r"[-+\d.,]+", cell) for cell in cells)


def _from_runs(source: Path, runs: list[list[Record]]) -> Sheet:
    rows = [(part, row) for part, run in enumerate(runs) for record in run for row in label_studio.records(record)]
    if not any(row for _, row in rows):
        raise NoTrialsError(f"{source} has no rows.")
    parts = pl.Series([part for part, _ in rows]) if len(runs) > 1 else None
    return Sheet(records_table(str(source), [row for _, row in rows]), parts)


def _split_at_headers(table: Table) -> Sheet:
    """Logs that were appended to one another each bring a header, whose columns may be in another order."""
    frame, headers = table.frame, table.frame.columns
    if Sheet(table).is_headerless or {*frame.dtypes} != {pl.String}:
        return Sheet(table)
    names = pl.sum_horizontal(pl.all().str.strip_chars_start('\ufeff"').str.strip_chars_end('"').is_in(headers))
    is_header = frame.select(names > max(1, frame.width // 2)).to_series()
    if not is_header.any():
        return Sheet(table)
    starts = is_header.arg_true().to_list()
    parts = [frame[: starts[0]]]
    for start, end in zip(starts, [*starts[1:], frame.height], strict=True):
        own = {cell.strip('\ufeff"'): at for cell, at in zip(frame.row(start), headers, strict=True) if cell}
        parts.append(frame[start + 1 : end].select(pl.col(at).alias(name) for name, at in own.items()))
    joined = replace(table, frame=pl.concat(parts, how="diagonal"), lines=table.lines.filter(~is_header))
    return Sheet(joined, is_header.cum_sum().filter(~is_header))
