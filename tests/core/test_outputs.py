import shutil
from pathlib import Path

import polars as pl
import pytest

from howhard import HowhardError, ScoreTable, read_scores
from howhard.core.file_names import is_system_litter
from howhard.core.outputs import Kind, check_output, starts_with, writing

LIST, REPORT = Kind("a list"), Kind("a report", starts_with(b"<made-by-us>"))
FOLDER = Kind("a selection", is_folder=True)
RELEASED = Path(__file__).parents[1] / "models/version_1"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, kind, text="new", **rule):
    with writing(path, kind, **rule) as scratch:
        (scratch / f"{text}.txt" if kind.is_folder else scratch).write_text(text)


def test_our_own_output_is_replaced_until_somebody_edits_it():
    write("out.txt", LIST, "first")
    write("out.txt", LIST, "second")
    assert Path("out.txt").read_text() == "second"
    Path("out.txt").write_text("second, and mine")
    with pytest.raises(HowhardError, match=r"out\.txt already exists.*overwrite=True"):
        write("out.txt", LIST)
    assert Path("out.txt").read_text() == "second, and mine"
    write("out.txt", LIST, overwrite=True)
    assert Path("out.txt").read_text() == "new"


def test_content_stands_in_for_a_receipt_but_never_outranks_one():
    Path("out").write_text("<made-by-us> elsewhere")
    write("out", REPORT)
    write("list", LIST, "<made-by-us>")
    with pytest.raises(HowhardError, match="is a list, not a report"):
        check_output("list", REPORT)


def test_no_results_replace_only_no_results():
    for _ in range(2):
        write("out.txt", LIST, "header", empty=True)
    write("out.txt", LIST, "good")
    with pytest.raises(HowhardError, match="no results"):
        write("out.txt", LIST, "header", empty=True)
    assert Path("out.txt").read_text() == "good"


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_never_replaced_under_any_name(link):
    write("in.txt", LIST, "input")
    link(Path("alias.txt"), "in.txt")
    for output, source in (("in.txt", "./in.txt"), ("alias.txt", "in.txt"), ("in.txt", Path("alias.txt"))):
        with pytest.raises(HowhardError, match="one of the inputs"):
            write(output, LIST, inputs=[None, {"a": 1}, "https://example.invalid/a", source], overwrite=True)
    assert Path("in.txt").read_text() == "input"


def test_a_dataset_keeps_its_files_but_may_hold_our_output():
    Path("set").mkdir()
    Path("set/train.txt").write_text("theirs")
    Path("alias").symlink_to("set")
    for output in ("set/train.txt", "alias/train.txt"):
        with pytest.raises(HowhardError, match="is part of set"):
            write(output, LIST, inputs=["set"], overwrite=True)
    for text in ("first", "second"):
        write("set/hard.txt", LIST, text, inputs=["set"])
    assert Path("set/hard.txt").read_text() == "second"


def test_a_folder_is_replaced_whole_unless_something_was_added():
    write("out", FOLDER, "first")
    write("out", FOLDER, "second")
    assert [str(path) for path in Path().rglob("*.*")] == [str(Path("out/second.txt"))]
    Path("out/mine.txt").write_text("mine")
    with pytest.raises(HowhardError, match="overwrite=True"):
        write("out", FOLDER)
    with pytest.raises(HowhardError, match=r"holds .*mine\.txt, which is one of the inputs"):
        write("out", FOLDER, inputs=["out/mine.txt"], overwrite=True)
    with pytest.raises(HowhardError, match="holds the working folder"):
        write(".", FOLDER, overwrite=True)
    with pytest.raises(HowhardError, match="one of the inputs"), writing("out", FOLDER, overwrite=True) as scratch:
        (scratch / "link").symlink_to(Path("out/mine.txt").absolute())
    assert sorted(path.name for path in Path().rglob("*")) == ["mine.txt", "out", "second.txt"]


def test_a_path_that_cannot_be_written_is_refused_before_the_work():
    Path("file").write_text("mine")
    for path, kind in (("file/below/out.txt", LIST), ("file", FOLDER), (".", LIST)):
        with pytest.raises(HowhardError, match="a folder"):
            check_output(path, kind, overwrite=True)


def test_what_a_killed_run_leaves_is_litter():
    with writing("out", FOLDER) as scratch:
        assert is_system_litter(scratch.name)


@pytest.mark.parametrize("name", ["scores.csv", "scores.jsonl", "scores.parquet"])
def test_predicted_scores_replace_only_predicted_scores(name):
    shutil.copy(RELEASED / name, name)
    predicted = read_scores(RELEASED / name)
    human = ScoreTable(pl.DataFrame({"image": "a", "score": 1.0, "n_answers": 3, "standard_error": 0.1}))
    for table in (human, read_scores(name), ScoreTable(predicted.frame.with_columns(score=None))):
        with pytest.raises(HowhardError, match=name):
            table.write(name)
    assert Path(name).read_bytes() == (RELEASED / name).read_bytes()
    ScoreTable(predicted.frame.head(1)).write(name)
    assert len(read_scores(name)) == 1


@pytest.mark.parametrize(
    "content", [b"image,score\na,1\n", b"image,score,percentile,low,high,status,note,model,mine\n", b'\xff"\0\n']
)
def test_a_table_that_people_made_or_added_to_is_theirs(content):
    Path("theirs.csv").write_bytes(content)
    with pytest.raises(HowhardError, match="overwrite=True"):
        read_scores(RELEASED / "scores.csv").write("theirs.csv")
