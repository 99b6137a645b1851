import os
import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howhard import HowhardError, ScoreTable, read_scores
from howhard.core.file_names import file_path
from howhard.data.tables.reader import read_whole_table

CLEAN = "image,score\n000123,3.5\n2008_000008,2.25\ncafé noir.jpg,4\n"
ROWS = [("000123", 3.5), ("2008_000008", 2.25), ("café noir.jpg", 4.0)]
BODY = CLEAN.partition("\n")[2]
EUROPEAN = CLEAN.replace(",", ";").replace("3.5", "3,5").replace("2.25", "2,25")


def read(tmp_path, content, name="s[1].csv"):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_scores(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        BODY,
        EUROPEAN,
        EUROPEAN.partition("\n")[2],
        "sep=;\n" + EUROPEAN,
        "sep=,\n" + BODY,
        "Exported,2024-03-14\n" + CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("image,score", "Image ID,SCORE"),
        CLEAN.replace("3.5", '"3,5"').replace("2.25", '"2,25"'),
        CLEAN.rstrip(),
        f"```csv\n{CLEAN}```\n",
        CLEAN + "Total,9.75\n",
        "Scores, as of May\n\n" + CLEAN,
        "Our scores\n" + BODY,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_rows(tmp_path, content):
    assert read(tmp_path, content).frame.rows() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("image,score\n", "no rows"),
        ("picture,rating\na,1\n", "no 'image' or 'score' column.*picture, rating"),
        ("image,score,score\na,1,2\n", "more than one 'score'"),
        ("image,score\na,1\n\nb,hard\n", "line 4, column 'score': 'hard' is not a finite number"),
        ("image,score\na,inf\n", "line 2.*finite"),
        ("image,score\na,1\nb,3,5\n", "line 3: more than 2 cells"),
        ("image,score\n,1\n", "line 2.*is empty"),
        ('{"image": "", "score": 1}', "line 1.*is empty"),
        ('image,score\na,1\n5" nail.jpg,1\nb,2\n7" nail.jpg,3\n', 'line 3: a lone "'),
        ("a.jpg,#DIV/0!\nb.jpg,2\n", "line 1.*not a finite number"),
        ('image,score\na,"1,234"\nb,812\n', "decimal or thousands"),
        ("image;score\na;1,5\nb;2.5\n", "one decimal mark"),
        ("image,score\na\0,1\n" + "b,2\n" * 500, "NUL|not a text file"),
        (b"PK\x03\x04", "Save the sheet as CSV"),
    ],
)
def test_a_bad_table_is_refused_by_name_and_cause(tmp_path, content, message):
    with pytest.raises(HowhardError, match=rf"s\[1\]\.csv.*({message})"):
        read(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "scores"),
    [
        ('image,score\na,"1,234.5"\nb,2.5\n', [1234.5, 2.5]),
        ("image;score\na;1.234,5\nb;2,5\n", [1234.5, 2.5]),
        ("image;score\na;3,725\nb;2,682\n", [3.725, 2.682]),
        ("image,score\na,−1.5\nb,NA\n", [-1.5, None]),
        ("a,\nb,2\n", [None, 2]),
        ("a,NaN\nb,2\n", [None, 2]),
        ('{"image": ["a", "b"], "score": [null, 2]}', [None, 2]),
        ('{"image": {"0": "a", "1": "b"}, "score": {"1": 2}}', [None, 2]),
        ("a.jpg 3.5\nb.jpg 2\n", [3.5, 2]),
        ("image;score\na;12,5 %\nb;0,5\n", [0.125, 0.5]),
        ("group,image,score\nlow,a,1\naverage,b,2\n", [1, 2]),
        ("group,image,score\nlow,a,1\nAverage,,1\n", [1]),
        ('{"image": "a \\" NaN", "score": NaN}\n{"image": "b", "score": 2}', [None, 2]),
    ],
)
def test_numbers_mean_what_their_column_shows(tmp_path, content, scores):
    assert read(tmp_path, content).frame["score"].to_list() == scores


def test_a_file_name_is_preferred_to_a_row_id(tmp_path):
    assert read(tmp_path, "image_id,file_name,score\n1,a.jpg,2\n").images == ["a.jpg"]


def test_lists_in_cells_are_refused():
    with pytest.raises(HowhardError, match="several values in each cell of 'score'"):
        read_scores(pl.DataFrame({"image": ["a"], "score": [[1, 2]]}))


def test_version_1_of_the_score_table_opens_whole_and_keeps_unknown_columns(tmp_path):
    header = "image,score,percentile,low,high,status,note,model,n_answers,standard_error,camera"
    table = read(tmp_path, f"{header}\n'=a.jpg,3.5,71.2,3.1,4.0,ok,,fast@1,6,0.1,007\nb.jpg,,,,,empty,Why,fast@1,,,\n")
    assert table.frame.columns == header.split(",")
    assert table.frame.rows() == [
        ("=a.jpg", 3.5, 71.2, 3.1, 4.0, "ok", None, "fast@1", 6, 0.1, "007"),
        ("b.jpg", None, None, None, None, "empty", "Why", "fast@1", None, None, None),
    ]


NAMES = st.text("=+-@'\",;\t\n <>/\\a1é猫", max_size=8).map(lambda name: f"{name}x.jpg")


@given(st.lists(NAMES, min_size=1, max_size=6), st.sampled_from([".csv", ".jsonl", ".parquet"]))
def test_any_name_survives_a_round_trip(tmp_path_factory, names, ending):
    table = ScoreTable(pl.DataFrame({"image": names, "score": [-0.5] * len(names)}))
    table.write(path := tmp_path_factory.mktemp("trip") / f"scores{ending}")
    assert read_scores(path).frame.equals(table.frame)


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    read_scores({"=HYPERLINK(1).jpg": -1}).write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1].startswith("'=HYPERLINK(1).jpg,-1")


def test_the_published_scores_lose_no_row(data):
    table = read_scores(data / "vsd/VSD_dataset.csv")
    assert (len(table), table.frame["image"].n_unique(), table.frame["score"].null_count()) == (11540, 11540, 0)


@pytest.mark.parametrize(
    ("last", "kept"),
    [("mean,7", True), ("Total,2", True), ("sum,1.7", True), ("Mean,1.67", False), ("Total,5\nMean,1.7", False)],
)
def test_a_last_row_is_a_total_only_if_its_numbers_add_up(tmp_path, last, kept):
    table = read(tmp_path, f"image,score\na,1\nb,2\nc,2\n{last}\n")
    assert (len(table), len(table.notes)) == ((4, 0) if kept else (3, 1))


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("image,MOS\na.jpg,3.5\nb.jpg,2\n", {"score_column": "mos"}),
        ("n,photo,MOS\n1,a.jpg,3.5\n2,b.jpg,2\n", {"image_column": "2", "score_column": "3"}),
        ("1,a.jpg,3.5\n2,b.jpg,2\n", {"image_column": "2", "score_column": "3"}),
        ("1  a.jpg 3.5 \n2  b.jpg 2 \n", {"image_column": "2", "score_column": "3"}),
        ("image,score+,score-\na.jpg,0,3.5\nb.jpg,0,2\n", {"score_column": "score-"}),
    ],
)
def test_columns_can_be_named_or_numbered(tmp_path, content, columns):
    (tmp_path / "t.csv").write_text(content)
    table = read_scores(tmp_path / "t.csv", **columns)
    assert table.frame.select("image", "score").rows() == [("a.jpg", 3.5), ("b.jpg", 2)]


def test_a_column_that_gives_up_its_name_is_kept():
    table = read_scores(pl.DataFrame({"image": ["a"], "score": [1], "MOS": [2]}), score_column="MOS")
    assert table[0] == {"image": "a", "score (2)": 1, "score": 2}


def test_frames_are_score_tables():
    import pandas as pd

    columns = {"filename": ["000123", "b.jpg"], "score": [3.5, None], "camera": ["x", None]}
    frame = pd.DataFrame(columns)
    for source in (frame, frame.convert_dtypes(), frame.set_index("filename"), pl.LazyFrame(columns)):
        rows = read_scores(source).frame.select("image", "score", "camera").rows()
        assert rows == [("000123", 3.5, "x"), ("b.jpg", None, None)]


@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".parquet"])
def test_other_columns_and_their_headers_survive_a_round_trip(tmp_path, ending):
    frame = pl.DataFrame({"image": ["a"], "score": [1.0], "=1+1": ["=2"], "fingerprint": ["001e10"]})
    read_scores(frame).write(path := tmp_path / f"t{ending}")
    assert read_scores(path).frame.equals(frame)
    assert ending != ".csv" or path.read_text() == "image,score,'=1+1,fingerprint\na,1.0,'=2,001e10\n"


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names.")
@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".parquet"])
def test_a_name_that_is_not_utf8_leads_back_to_its_file(tmp_path, ending):
    (file := tmp_path / os.fsdecode(b"caf\xe9.jpg")).touch()
    read_scores({file: 1}).write(path := tmp_path / f"t{ending}")
    table = read_scores(path)
    assert (file_path(table.images[0]), table.join([file]).matched_by) == (str(file), {"name": 1})


def test_a_whole_table_keeps_every_column_with_or_without_a_header(tmp_path):
    (path := tmp_path / "log.txt").write_text("Log\nrt,,rt\n1,2,3\nmean,2,3\n")
    table = read_whole_table(path, lambda row: "rt" in row)
    assert (table.frame.columns, table.lines.to_list()) == (["rt", "2", "rt (2)"], [3, 4])
    path.write_text("a.jpg 1 512\nb.jpg 0 730\n")
    assert read_whole_table(path, lambda row: False).frame.to_dict(as_series=False)["3"] == ["512", "730"]
