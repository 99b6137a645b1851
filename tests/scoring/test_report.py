import json
import os
import re
import tarfile
import zipfile

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import howhard
from howhard.document.explorer import drawing
from howhard.scoring.previews import Previews


def part(html, name):
    return json.loads(re.search(f'data-part="{name}">(.*?)</script>', html, re.DOTALL)[1])


def previews(table):
    return {int(at): one for at, one in part(table.document().to_html(), "pictures")["previews"].items()}


def test_the_demo_ranks_photographs_and_writes_its_report(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = run("demo")
    assert outcome.status == 0
    assert outcome.out.index("camera.jpg") < outcome.out.index("chelsea.jpg")
    shown = part((tmp_path / "howhard-demo.html").read_text(encoding="utf-8"), "pictures")["previews"]
    assert [set(one) for one in shown.values()] == [{"picture", "heat"}] * 5


def test_the_terminal_gets_both_ends_and_the_number_between():
    lines = howhard.read_scores({f"{n}.jpg": n / 10 for n in range(30)}).document().to_text().splitlines()
    rows = [line.split() for line in lines if ".jpg" in line or line.startswith("…")]
    assert (rows[0], rows[5], rows[-1], len(rows)) == (["2.90", "29.jpg"], ["…", "20", "more"], ["0.00", "0.jpg"], 11)


def test_a_run_in_which_everything_failed_has_a_page_but_replaces_no_good_one(tmp_path):
    failed = howhard.score([b""])
    assert "<td>The file is empty.</td>" in failed.document().to_html()
    howhard.write_report(howhard.read_scores({"a.jpg": 1}), tmp_path / "report.html")
    with pytest.raises(howhard.HowhardError, match="no results"):
        howhard.write_report(failed, tmp_path / "report.html")


def test_images_from_memory_and_from_archives_get_previews(photos, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as zipped, tarfile.open(tmp_path / "b.tar.gz", "w:gz") as tarred:
        zipped.write(photos / "rocket.jpg", "in/rocket.jpg")
        tarred.add(photos / "rocket.jpg", "rocket.jpg")
    picture = Image.open(photos / "chelsea.png")
    table = howhard.score([picture, np.asarray(picture), tmp_path / "a.zip", tmp_path / "b.tar.gz"])
    assert [set(one) for one in previews(table).values()] == [{"picture", "heat"}] * 4


def test_a_missing_preview_gives_its_reason():
    table = howhard.read_scores({"gone.jpg": 1, "memory:0": 2, "http://127.0.0.1:9/a.jpg": 3})
    reasons = [one["no_picture"] for _, one in sorted(previews(table).items())]
    for reason, words in zip(reasons, ("does not exist", "from memory", "not contacted"), strict=True):
        assert words in reason


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_table_that_names_a_pipe_does_not_stop_the_report(tmp_path):
    os.mkfifo(tmp_path / "a.jpg")
    assert "pipe" in previews(howhard.read_scores({str(tmp_path / "a.jpg"): 1}))[0]["no_picture"]


def test_frames_of_a_video_get_previews(photos, tmp_path):
    av = pytest.importorskip("av")
    with av.open(tmp_path / "clip.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=1, width=320, height=240)
        for name in ("coffee.png", "chelsea.png"):
            video.mux(stream.encode(av.VideoFrame.from_image(Image.open(photos / name))))
        video.mux(stream.encode())
    first, second = previews(howhard.score(tmp_path / "clip.mp4")).values()
    assert set(first) == set(second) == {"picture", "heat"}
    assert first["picture"] != second["picture"]


def test_saved_heat_maps_serve_for_a_model_that_is_not_at_hand(photos, tmp_path):
    rows = howhard.score(photos / "rocket.jpg", heatmaps=tmp_path).frame.with_columns(model=pl.lit("mine@1234"))
    assert "heat" in previews(howhard.ScoreTable(rows))[0]
    assert "--heatmaps" in previews(howhard.ScoreTable(rows.drop("heatmap")))[0]["no_heat"]


def test_pictures_fill_the_budget_and_cover_the_range(tmp_path, monkeypatch):
    monkeypatch.setattr(drawing, "PAGE", drawing.Budget(rows=10_000, picture_bytes=450_000))
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (32, 32), np.uint8)).save(tmp_path / "a.png")
    scores = np.random.default_rng(0).lognormal(size=5000)
    rows = pl.DataFrame({"image": map(str, range(5000)), "score": scores, "path": str(tmp_path / "a.png")})
    kept = previews(howhard.ScoreTable(rows))
    assert 420_000 < sum(len(one["picture"]) + len(one["no_heat"]) for one in kept.values()) <= 450_000
    assert {scores.argmin(), scores.argmax()} <= set(kept)
    assert np.histogram(scores.argsort().argsort()[list(kept)], 10)[0].all()


def test_a_table_past_the_limit_of_rows_is_thinned_and_says_so(monkeypatch):
    monkeypatch.setattr(drawing, "PAGE", drawing.Budget(rows=3, picture_bytes=1000))
    html = howhard.read_scores({f"{n}.jpg": n for n in range(101)}).document().to_html()
    assert part(html, "rows")[0] == ["0.jpg", "50.jpg", "100.jpg"]
    assert "holds 3 of the 101 rows" in part(html, "pictures")["notice"]


def test_folders_take_in_those_below_and_archives_are_folders():
    names = ["set/a/1.jpg", "set/a/b/2.jpg", "set/ab/3.jpg", "set/x.tar::4.jpg", "set/w\\5.jpg", "set/6.jpg"]
    outline = part(howhard.read_scores(dict.fromkeys(names, 1)).document().to_html(), "outline")
    assert outline["root"] == "set/"
    choices = [(one["label"], one["count"]) for one in outline["filters"][0]["choices"]]
    assert choices == [("a", 2), ("a/b", 1), ("ab", 1), ("w", 1), ("x.tar", 1)]


def test_no_view_of_a_table_keeps_credentials():
    image = "https://SECRET@127.0.0.1:9/a.jpg?X-Amz-Signature=SECRET"
    rows = pl.DataFrame({"image": [image] * 2, "score": [1, None], "note": [None, f"Cannot read {image} now."]})
    document = howhard.ScoreTable(rows, "s3://me:SECRET@bucket/scores.csv").document()
    for text in (document.to_html(), document.to_markdown(), document._repr_html_()):
        assert "127.0.0.1:9/a.jpg" in text
        assert "SECRET" not in text


@given(st.lists(st.tuples(st.text(max_size=12), st.none() | st.floats(width=32)), max_size=35))
def test_any_names_and_scores_reach_the_page_whole(pairs):
    rows = pl.DataFrame(pairs, {"image": pl.String, "score": pl.Float64}, orient="row")
    html = howhard.ScoreTable(rows.with_columns(status=pl.lit("ok"), path=pl.lit("absent.jpg"))).document().to_html()
    names, scores, _ = part(html, "rows")
    assert names == [name for name, _ in pairs]
    assert scores == [score if score is not None and np.isfinite(score) else None for _, score in pairs]


def test_previews_of_a_long_stream_are_bounded_and_keep_both_ends():
    kept, picture = Previews(), Image.new("RGB", (8, 8))
    for n in range(4000):
        kept.offer(f"memory:{n}", n * 7 % 4000, picture)
    scores = sorted(int(name.removeprefix("memory:")) * 7 % 4000 for name in kept.kept())
    assert len(scores) <= 1040
    assert scores[:120] + scores[-120:] == [*range(120), *range(3880, 4000)]
