import io
import json
import os
import zipfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import polars as pl
import pytest
from PIL import Image, ImageOps

import howhard
from howhard import HowhardError, read_scores, select

NAMES = ["cat/1.jpg", "cat/2.jpg", "cat/3.jpg", "cat/4.jpg", "dog/1.jpg", "dog/2.jpg"]


def save(path, name):
    """A tiny image that remembers its name."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (8, 8)).save(path, "JPEG", comment=name)


def name_in(file):
    with Image.open(file) as image:
        return image.info["comment"].decode()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        save(f"photos/{name}", name)
    rows = "".join(f"photos/{name},{score},ok\n" for score, name in enumerate(NAMES, 1))
    Path("scores.csv").write_text(f"image,score,status\n{rows}photos/bad.jpg,,empty\n")
    return tmp_path


def test_a_pipe_gets_csv_and_failed_rows_are_counted(run):
    outcome = run("select", "scores.csv", "--easiest", "50%")
    assert pl.read_csv(io.StringIO(outcome.out))["score"].to_list() == [1, 2, 3]
    assert "photos/bad.jpg" in outcome.err
    assert run("select", "scores.csv", "--buckets", 2, "--json").json["join"]["images_without_score"] == 1


def test_columns_can_be_named(run):
    Path("mos.csv").write_text("picture,MOS\n0.jpg,2\n1.jpg,4\n")
    outcome = run("select", "mos.csv", "--hardest", 1, "--image-column", "picture", "--score-column", "MOS")
    assert outcome.out.splitlines()[1].startswith("1.jpg,4")


def test_lists_and_tables(run):
    run("select", "scores.csv", "--hardest", 2, "-o", "hard.txt")
    assert Path("hard.txt").read_text() == "photos/dog/2.jpg\nphotos/dog/1.jpg\n"
    run("select", "scores.csv", "--buckets", 2, "-o", "buckets.parquet")
    assert read_scores("buckets.parquet").frame.row(-1) == ("photos/dog/2.jpg", 6, "ok", 2)
    assert run("select", "scores.csv", "--buckets", 2, "-o", "buckets.txt").status == 2


@pytest.mark.parametrize("copy", [[], ["--copy"]])
def test_folders_keep_equal_names_apart(run, copy):
    assert run("select", "scores.csv", "--buckets", 2, "--balance", "-o", "out", *copy).status == 0
    placed = {path.as_posix(): path for path in Path("out").rglob("1.jpg")}
    expected = {"out/bucket-1/cat/1.jpg": "cat/1.jpg", "out/bucket-1/dog/1.jpg": "dog/1.jpg"}
    assert {name: name_in(path) for name, path in placed.items()} == expected
    assert all(path.is_symlink() != bool(copy) for path in placed.values())


def test_bare_ids_find_their_files():
    select({"3": 1.0, "4": 2.0}, easiest=1, images="photos").write("out")
    assert name_in("out/3.jpg") == "cat/3.jpg"


@pytest.mark.parametrize("output", ["scores.csv", "photos", "photos/cat", "."])
def test_an_input_is_never_replaced(files, run, output):
    before = contents(files)
    assert run("select", "scores.csv", "--hardest", 1, "-o", output, "--overwrite").status == 2
    assert contents(files) == before


@pytest.mark.parametrize("output", ["a.txt", "a.csv", "a.parquet", "a.json", "a.zip", "a"])
def test_only_an_earlier_selection_is_replaced_unasked(files, run, output):
    command = ("select", "scores.csv", "--hardest", 1, "-o", output)
    assert (run(*command).status, run(*command).status) == (0, 0)
    Path("a/mine.txt" if output == "a" else output).write_text("my own work")
    before = contents(files)
    assert "--overwrite" in run(*command).err
    assert contents(files) == before
    assert run(*command, "--overwrite").status == 0
    assert b"my own work" not in contents(files).values()


def test_missing_files_are_reported(run):
    Path("photos/cat/1.jpg").unlink()
    outcome = run("select", "scores.csv", "--easiest", 2, "-o", "out")
    assert (outcome.status, "photos/cat/1.jpg" in outcome.err) == (3, True)
    assert run("select", "scores.csv", "--easiest", 1, "-o", "none").status == 1
    assert not Path("none").exists()


@pytest.mark.parametrize("output", ["out", "out.zip", "out.json"])
def test_only_images_are_exported(files, output):
    for name in ("photos/notes.txt", "photos/notes.jpg"):
        Path(name).write_text("private words")
    with zipfile.ZipFile("more.zip", "w") as archive:
        archive.writestr("notes.jpg", "private words")
    others = ["photos/notes.txt", "photos/notes.jpg", "more.zip::notes.jpg"]
    before = contents(files)
    missing = select(dict.fromkeys([*others, "photos/cat/1.jpg"], 1.0), easiest=4).write(output, copy=True)
    assert sorted(missing) == sorted(others)
    assert not any(
        b"private" in content or b"notes" in content for path, content in contents(files).items() if path not in before
    )


def test_a_pipe_that_a_table_names_is_not_waited_for():
    os.mkfifo("photos/pipe.jpg")
    selection = select({"photos/pipe.jpg": 1.0, "photos/cat/1.jpg": 2.0}, splits="50/50")
    assert selection.write("out.zip") == selection.write("out") == ["photos/pipe.jpg"]


def test_names_with_dots_stay_inside_the_folder(files, monkeypatch):
    monkeypatch.chdir("photos/cat")
    select({"../dog/1.jpg": 1.0, "1.jpg": 2.0}, easiest=2).write(files / "out", copy=True)
    assert sorted(map(name_in, (files / "out").rglob("*.jpg"))) == ["cat/1.jpg", "dog/1.jpg"]


def test_a_name_with_latin_1_bytes_is_found_again(run):
    save(name := os.fsdecode(b"old/caf\xe9.jpg"), "latin")
    run("score", "old", "-o", "old.csv")
    for output in ("out", "out.txt", "out.zip", "out.json"):
        assert run("select", "old.csv", "--hardest", 1, "-o", output).status == 0
    assert name_in(Path("out", Path(name).name)) == "latin"
    assert Path("out.txt").read_bytes() == b"old/caf\xe9.jpg\n"
    assert zipfile.ZipFile("out.zip").namelist() == ["café.jpg"]


def test_a_line_break_in_a_name_never_reaches_a_list():
    save("photos/two\nlines.jpg", "broken")
    selection = select({"photos/two\nlines.jpg": 1.0}, easiest=1)
    with pytest.raises(HowhardError, match="line break"):
        selection.write("out.txt")
    assert not Path("out.txt").exists()
    assert selection.write("out") == []


def served(task, root):
    """The file that Label Studio's local-files view would open."""
    url = urlsplit(task["data"]["image"])
    assert url.path == "/data/local-files/"
    return Path(root, parse_qs(url.query)["d"][0])


def test_label_studio_tasks_lead_to_the_images(files, run):
    save("photos/a b&c+d#%.jpg", "odd")
    with zipfile.ZipFile("more.zip", "w") as archive:
        archive.write("photos/dog/2.jpg", "inner/2.jpg")
    scores = {"photos/a b&c+d#%.jpg": 3.0, "more.zip::inner/2.jpg": 2.0, "s3://bucket/1.jpg": 1.0}
    for root, document_root in (("/", None), (files, ".")):
        select(scores, hardest=3).write("tasks.json", document_root=document_root)
        *local, remote = json.loads(Path("tasks.json").read_text())
        assert [name_in(served(task, root)) for task in local] == ["odd", "dog/2.jpg"]
        assert remote == {"data": {"image": "s3://bucket/1.jpg", "name": "s3://bucket/1.jpg", "score": 1.0}}
    assert run("select", "scores.csv", "--easiest", 1, "-o", "t.json", "--document-root", "photos/dog").status == 2


def test_an_archive_for_cvat_holds_the_images_and_nothing_else():
    select("scores.csv", easiest=2, balance=True).write("task.zip")
    with zipfile.ZipFile("task.zip") as archive:
        assert {name: name_in(archive.open(name)) for name in archive.namelist()} == {n: n for n in NAMES[::4]}


def test_video_frames_are_exported_as_the_pictures_that_were_scored(photos):
    av = pytest.importorskip("av")
    with av.open("clip.mp4", "w") as clip:
        stream = clip.add_stream("mpeg4", rate=1, width=160, height=120)
        for path in sorted(photos.iterdir()):
            clip.mux(stream.encode(av.VideoFrame.from_image(ImageOps.fit(Image.open(path).convert("RGB"), (160, 120)))))
        clip.mux(stream.encode())
    selection = select(howhard.score("clip.mp4"), hardest=2)
    for output in ("frames", "frames.zip"):
        assert selection.write(output) == []
        assert sorted(howhard.score(output).scores) == pytest.approx(sorted(selection.table["score"]))
