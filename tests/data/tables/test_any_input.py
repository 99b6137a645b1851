"""Whatever a file holds, the result is a table or a message."""

import json
import math
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howhard import HowhardError, read_scores
from howhard.data.tables.json_text import nan_as_null
from howhard.data.tables.reader import read_whole_table

PIECES = ["image", "score", "n_answers", "a.jpg", "mean", "1", "2,5", "1e999", "NaN", "sep=", "```", "é", "^.*$", "*"]
TEXTS = st.lists(st.sampled_from([*PIECES, *",,,;\t| \n\n\n\r\"'=%\\\0"]), max_size=25).map("".join)
HEADERS = st.sampled_from(["", "image,score\n", "image;score;", "score\timage\n", "a.jpg,1\n"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2), max_leaves=3)
RECORDS = st.lists(
    st.fixed_dictionaries({"image": VALUES, "score": SCALARS}, optional=dict.fromkeys(["", "*", "n_answers"], VALUES)),
    max_size=4,
)
SEEDED = settings(deadline=None, derandomize=True, max_examples=60)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("any")


def check(path, **columns):
    with suppress(HowhardError):
        read_whole_table(path, lambda row: "image" in row)
    with suppress(HowhardError):
        table = read_scores(path, **columns)
        assert all(table.images)
        assert not any(map(math.isinf, table.scores))
        table.write(path.with_name("copy.csv"), overwrite=True)


@SEEDED
@given(HEADERS, TEXTS, st.sampled_from([{}, {"score_column": "2"}, {"image_column": "1", "score_column": "3"}]))
def test_any_delimited_text(folder, header, body, columns):
    (path := folder / "t.csv").write_bytes((header + body).encode())
    check(path, **columns)


@SEEDED
@given(RECORDS, st.none() | st.integers(0, 80))
def test_any_json_whole_or_cut_short(folder, records, end):
    (path := folder / "t.json").write_text(json.dumps(records)[:end])
    check(path)


@SEEDED
@given(st.lists(TEXTS | st.just(math.nan)))
def test_only_a_bare_nan_becomes_null(values):
    assert json.loads(nan_as_null(json.dumps(values))) == [v if isinstance(v, str) else None for v in values]


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("cut.json", lambda: '[{"score": NaN, "image": "' + '\\"' * 400_000, "not a readable table"),
        ("keys.json", lambda: json.dumps([{"image": "a", "score": 1, f"k{n}": 1} for n in range(9000)]), "9,002 col"),
        ("wide.csv", lambda: "image,score" + ",x" * 4000 + "\n" + "a\n" * 100_000, "4,002 columns"),
        ("deep.json", lambda: '{"a":' * 100_000, "not a readable table"),
    ],
)
def test_a_small_file_that_would_cost_much_is_refused(folder, name, make, message):
    (folder / name).write_text(make())
    with pytest.raises(HowhardError, match=message):
        read_scores(folder / name)
