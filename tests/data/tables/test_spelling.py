import polars as pl
import pytest

from howhard.data.tables.spelling import one_spelling_each


@pytest.mark.parametrize(
    "slip", ["Dining Table", "dining  table ", "dining_table", "dining-table", "diningtable", "dining\u00a0table."]
)
def test_a_slip_takes_the_commonest_spelling(slip):
    names, _ = one_spelling_each(pl.Series([slip, "dining table", None, "dining table"]))
    assert names.to_list() == ["dining table", "dining table", None, "dining table"]


@pytest.mark.parametrize("names", [["A", "a"], ["B+", "B-", "B"], ["-1", "1"], ["1_2", "12", "1.2"], ["C", "C++"], []])
def test_letters_signs_and_digits_keep_classes_apart(names):
    respelled, notes = one_spelling_each(pl.Series(names, dtype=pl.String))
    assert (respelled.to_list(), notes) == (names, [])
