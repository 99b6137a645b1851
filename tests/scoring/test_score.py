import io
import itertools
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import howhard
from howhard.core.statistics import kendall_tau


@pytest.fixture(scope="module")
def table(photos):
    return howhard.score(photos)


@pytest.fixture
def messy(photos, tmp_path):
    folder = Path(shutil.copytree(photos, tmp_path / "messy"))
    (folder / "cut.jpg").write_bytes((photos / "rocket.jpg").read_bytes()[:20_000])
    (folder / "notes.txt").write_text("not an image")
    shutil.copy(photos / "coffee.png", folder / "really a png.jpg")
    return folder


def test_rows_are_complete_and_a_cat_close_up_is_the_easiest(table):
    assert table.frame.columns == ["image", "score", "percentile", "low", "high", "status", "note", "model"]
    assert all(row["low"] < row["score"] < row["high"] and 0 <= row["percentile"] <= 100 for row in table)
    assert table.images[table.scores.argmin()].endswith("chelsea.png")


@pytest.mark.parametrize("workers", [1, 5])
def test_a_score_depends_on_neither_route_nor_neighbours_nor_workers(table, workers):
    for path, expected in zip(table.images, table.scores, strict=True):
        routes = [path, Path(path), Path(path).read_bytes(), Image.open(path), np.asarray(Image.open(path))]
        # An array has lost its colour profile.
        routes = routes[:-1] if "icc_profile" in Image.open(path).info else routes
        assert howhard.score(routes, workers=workers).scores == pytest.approx(expected, abs=0.001)


def test_one_image_or_a_stack_of_them_needs_no_list(photos):
    pixels = np.asarray(Image.open(photos / "coffee.png"))
    assert howhard.score(pixels).images == ["memory:0"]
    assert len(howhard.score(np.stack([pixels] * 3))) == 3
    assert len(howhard.score([])) == 0


def test_the_stream_is_lazy_and_survives_a_reused_buffer(photos):
    frames = [np.asarray(Image.open(photos / name).resize((64, 64))) for name in ("coffee.png", "chelsea.png")]

    def camera():
        buffer = np.empty_like(frames[0])
        for frame in itertools.cycle(frames):
            buffer[:] = frame
            yield buffer

    streamed = [row.score for row in itertools.islice(howhard.iter_scores(camera()), 6)]
    assert streamed == howhard.score(frames * 3).scores.tolist()


def test_a_bad_image_is_a_row_and_a_bad_set_up_is_an_exception(photos):
    rows = howhard.score([b"junk", "no such file.jpg", photos / "coffee.png"])
    assert [row["status"] for row in rows] == ["not_an_image", "missing", "ok"]
    assert np.isnan(rows.scores).tolist() == [True, True, False]
    with pytest.raises(howhard.HowhardError, match="fastest is not a model"):
        howhard.score(photos, model="fastest")


@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".parquet"])
def test_the_command_writes_every_row_and_exits_3(run, messy, tmp_path, ending):
    outcome = run("score", messy, messy / "coffee.png", "-o", tmp_path / f"out{ending}")
    assert (outcome.status, outcome.out) == (3, "")
    assert "6 scored" in outcome.err
    assert "1 failed, 1 skipped" in outcome.err
    written = howhard.read_scores(tmp_path / f"out{ending}").frame
    assert written["image", "score", "status"].equals(howhard.score(messy).frame["image", "score", "status"])
    assert {path.name for path in tmp_path.iterdir()} == {"messy", f"out{ending}"}


@pytest.mark.parametrize("separator", ["\n", "\r\n", "\0"])
def test_paths_on_standard_input_give_csv_on_a_pipe(run, table, monkeypatch, separator):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(separator.join(table.images).encode())))
    outcome = run("score")
    assert outcome.status == 0
    assert [line.split(",")[0] for line in outcome.out.splitlines()] == ["image", *table.images]


@pytest.mark.parametrize("option", ["-o", "--report"])
def test_an_output_cannot_replace_an_image(run, messy, option):
    before = (messy / "coffee.png").read_bytes()
    assert run("score", messy, option, messy / "coffee.png").status == 2
    assert (messy / "coffee.png").read_bytes() == before


def test_heat_maps_are_written_once_for_each_image_and_never_scored(photos, tmp_path):
    for folder in ("a", "b"):
        shutil.copytree(photos, tmp_path / folder)
    first, second = (howhard.score(tmp_path, heatmaps=tmp_path / "heat") for _ in range(2))
    assert first.frame.equals(second.frame)
    assert sorted(first.frame["heatmap"]) == sorted(map(str, (tmp_path / "heat").iterdir()))
    assert first.frame["heatmap"].n_unique() == 10


def test_every_public_sample_file_is_scored_like_its_twins(data):
    rows = howhard.score([data / "formats" / name for name in ("exif", "pngsuite", "pillow", "heic", "avif")])
    assert {row["status"] for row in rows} == {"ok"}
    for family in ("Landscape_", "kimono", "hopper.", "g4_orientation"):
        twins = [row["score"] for row in rows if Path(row["image"]).name.startswith(family)]
        assert len(twins) > 1
        assert np.ptp(twins) < 0.1


def test_fast_is_as_accurate_as_its_card_says(data):
    split = dict(line.split(",") for line in (data / "vsd/split.csv").read_text().split())
    val = [path for path in (data / "vsd/VOC2012/JPEGImages").iterdir() if split[path.stem] == "val"]
    model = howhard.load_model("fast")
    result = howhard.evaluate(howhard.score(val), data / "vsd/VSD_dataset.csv")
    assert not model.has_seen(map(str, val)).any()
    assert result.tau >= 0.455
    assert result.tau == pytest.approx(model.description.accuracy.tau, abs=0.003)


def test_saving_again_or_mirroring_keeps_the_order(data):
    originals = sorted((data / "vsd/originals").iterdir())
    scores = howhard.score(originals).scores
    saved_again = howhard.score(data / "vsd/VOC2012/JPEGImages" / path.name for path in originals).scores
    mirrored = howhard.score(ImageOps.mirror(Image.open(path)) for path in originals).scores
    assert min(kendall_tau(scores, saved_again), kendall_tau(scores, mirrored)) >= 0.9


def test_a_mistyped_folder_leaves_the_last_table_alone(run, tmp_path):
    (tmp_path / "scores.csv").write_text("image,score\na,1\n")
    outcome = run("score", tmp_path / "phtoos", "-o", tmp_path / "scores.csv")
    assert (outcome.status, "no such file or folder" in outcome.err) == (1, True)
    assert howhard.read_scores(tmp_path / "scores.csv").images == ["a"]
