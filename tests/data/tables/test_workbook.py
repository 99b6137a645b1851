import zipfile

import openpyxl
import pytest

from howhard import HowhardError, read_scores


def save(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_ids_stay_as_the_sheet_shows_them(tmp_path):
    rows = [["Our scores"], [], ["Image", "Score"], ["000123", 3.5], [124, 2], [125, "4"], ["a\tb,c.jpg", 1e-7]]
    book = save(path := tmp_path / "scores.xlsx", scores=[*rows, ["Total", "=SUM(B4:B7)"]])
    book["scores"]["A5"].number_format = "000000"
    book.save(path)
    assert read_scores(path).frame.rows() == [("000123", 3.5), ("000124", 2), ("125", 4), ("a\tb,c.jpg", 1e-7)]


def test_the_sheet_with_the_columns_is_read_and_named(tmp_path):
    save(path := tmp_path / "scores.xlsx", blank=[], about=[["Made in May"]], data=[["image", "score"], ["a.jpg", 1]])
    table = read_scores(path)
    assert (table.frame.rows(), "'data' was read" in table.notes[0]) == ([("a.jpg", 1)], True)


def test_a_cell_with_an_error_is_named_by_its_row(tmp_path):
    save(path := tmp_path / "scores.xlsx", data=[["image", "score"], ["a.jpg", 1], [], ["b.jpg", "#DIV/0!"]])
    with pytest.raises(HowhardError, match="line 4, column 'score': '#DIV/0!'"):
        read_scores(path)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"content.xml": "<a/>"}, "not a plain .xlsx"),
        ({"xl/workbook.xml": "<a"}, "damaged"),
        ({"xl/workbook.xml": " " * 9_000_000}, "too large"),
    ],
    ids=["other archive", "damaged", "highly packed"],
)
def test_other_archives_are_refused(tmp_path, parts, message):
    with zipfile.ZipFile(path := tmp_path / "scores.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    with pytest.raises(HowhardError, match=message):
        read_scores(path)
