"""Excel workbooks, as the delimited text that their sheets would be saved as."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any

from howhard.core.errors import HowhardError

MAX_UNPACKED_BYTES = 1 << 30
# A table's XML packs about tenfold. Far beyond that, a small file would cost minutes.
_MAX_PACKING, _ALWAYS_ALLOWED_BYTES = 100, 8 << 20
_MAX_ROWS, _MAX_CELLS = 1 << 20, 50_000_000


def sheets(data: bytes, source: object) -> Iterator[tuple[str, str, bool]]:
    """Each visible sheet that is not blank: its title, its cells with tabs between them, and whether it has company."""
    import openpyxl

    if not data.startswith(b"PK"):
        raise _not_a_workbook(source)
    try:
        parts = zipfile.ZipFile(io.BytesIO(data)).infolist()
        if not any(part.filename == "xl/workbook.xml" for part in parts):
            raise _not_a_workbook(source)
        limit = min(MAX_UNPACKED_BYTES, max(_MAX_PACKING * len(data), _ALWAYS_ALLOWED_BYTES))
        is_plain = all(part.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for part in parts)
        if not is_plain or sum(part.file_size for part in parts) > limit:
            raise HowhardError(f"{source} is too large when unpacked. Save the sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that openpyxl would not keep.
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible:
            if (text := _as_text(sheet, source)).strip('"\t\n'):
                yield sheet.title, text, len(visible) > 1
    except HowhardError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip, XML and number parsers raise.
        raise HowhardError(f"{source} is a damaged workbook: {error}. Save the sheet as CSV.") from error


def _not_a_workbook(source: object) -> HowhardError:
    return HowhardError(f"{source} is an archive, or a workbook that is not a plain .xlsx. Save the sheet as CSV.")


def _as_text(sheet: Any, source: object) -> str:
    sheet.reset_dimensions()  # Many programs state them wrongly.
    writer, cells = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n"), 0
    with warnings.catch_warnings(action="ignore"):
        for number, row in enumerate(sheet.iter_rows(), 1):
            cells += len(row)
            if number > _MAX_ROWS or cells > _MAX_CELLS:
                raise HowhardError(f"{source} has over {_MAX_CELLS:,} cells or {_MAX_ROWS:,} rows. Save it as CSV.")
            writer.writerow(map(_shown, row))
    return text.getvalue()


def _shown(cell: Any) -> object:
    """An id such as 000123 may be kept as the number 123, in a format that shows its zeros."""
    if type(cell.value) is int and re.fullmatch("0{2,30}", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
