import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howhard import HowhardError, ScoreTable, read_scores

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
