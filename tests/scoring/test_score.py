import io
import itertools
import multiprocessing
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps, ImageSequence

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
    assert table.frame.columns == [
        "image",
        "score",
        "percentile",
        "low",
        "high",
        "status",
        "note",
        "model",
        "fingerprint",
    ]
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


@pytest.fixture(scope="module")
def frames(photos):
    return [Image.open(path).convert("RGB").resize((64, 64)).quantize() for path in sorted(photos.iterdir())]


@pytest.mark.parametrize("ending", [".gif", ".tif", ".png"])
def test_each_frame_of_an_animation_gets_its_own_score(frames, tmp_path, ending):
    frames[0].save(path := tmp_path / f"a{ending}", save_all=True, append_images=frames[1:])
    with Image.open(path) as animation:
        expected = howhard.score([frame.copy() for frame in ImageSequence.Iterator(animation)]).scores.tolist()
        assert len(set(expected)) == len(frames)
        assert howhard.score(ImageSequence.Iterator(animation)).scores.tolist() == expected
        assert [row.score for row in howhard.iter_scores(ImageSequence.Iterator(animation), workers=4)] == expected


def test_a_generator_may_close_each_image_or_file(messy):
    def each(opener):
        for path in paths:
            with opener(path) as opened:
                yield opened

    paths = [messy / name for name in ("rocket.jpg", "cut.jpg", "coffee.png")]
    expected = howhard.score(paths).frame["score", "status"]
    assert howhard.score(each(Image.open)).frame["score", "status"].equals(expected)
    assert howhard.score(each(lambda path: path.open("rb"))).frame["score", "status"].equals(expected)


def test_a_live_source_gets_each_row_before_it_is_asked_for_more(frames, photos):
    events = []

    def camera():
        # Like many a camera's driver, a cursor works only on its own thread.
        for (number,) in sqlite3.connect(":memory:").execute("VALUES (0), (1), (2)"):
            events.append("asked")
            yield photos if number == 1 else frames[number]

    for row in howhard.iter_scores(camera()):
        events.append(row.status)
    assert events == ["asked", "ok", "asked", *["ok"] * 5, "asked", "ok"]


def score_every_way(task):
    path, output = task
    table = howhard.score([path, path], unique=True)
    streamed = [row.score for row in howhard.iter_scores(iter([path]))]
    if output:
        howhard.score(path, output=output)
    return table, [len(table), table.failed, table.scores[0], table[0]["score"], *streamed]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="There is no fork here")
def test_a_forked_child_scores_after_its_parent(table, tmp_path):
    howhard.score(table.images[1], output=(output := tmp_path / "child.parquet"))
    with multiprocessing.get_context("fork").Pool(1) as pool:
        returned, figures = pool.apply_async(score_every_way, [(table.images[0], output)]).get(100)
    assert figures == [1, 0, *[table.scores[0]] * 3]
    assert returned.to_dict() == howhard.read_scores(output).to_dict() == table.frame[:1].to_dict(as_series=False)


def own_score(paths):
    return howhard.score(paths).scores.tolist()


def test_a_data_loaders_workers_score_after_their_parent(table):
    data = pytest.importorskip("torch.utils.data")
    if "fork" not in multiprocessing.get_all_start_methods():
        pytest.skip("There is no fork here")
    options = {"num_workers": 2, "multiprocessing_context": "fork", "timeout": 100}
    loader = data.DataLoader(table.images, batch_size=2, collate_fn=own_score, **options)
    assert list(itertools.chain(*loader)) == table.scores.tolist()


def test_a_long_table_is_packed_and_holds_the_same_rows(table, monkeypatch):
    monkeypatch.setattr("howhard.scoring.rows._ROWS_PER_CHUNK", 2)
    for left_unpacked in (1, 16):
        monkeypatch.setattr("howhard.scoring.rows._CHUNKS_LEFT_UNPACKED", left_unpacked)
        assert howhard.score([*table.images, table.images[0]], unique=True).frame.equals(table.frame)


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
    assert {path.name for path in tmp_path.iterdir()} == {"messy", f"out{ending}", f".out{ending}.rows"}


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
    assert result.tau >= 0.4578 - 0.003  # Version 0.1.0's, less what a faster network may lose.
    assert result.tau == pytest.approx(model.description.accuracy.tau, abs=0.003)


def test_saving_again_or_mirroring_keeps_the_order(data):
    originals = sorted((data / "vsd/originals").iterdir())
    scores = howhard.score(originals).scores
    saved_again = howhard.score(data / "vsd/VOC2012/JPEGImages" / path.name for path in originals).scores
    mirrored = howhard.score(ImageOps.mirror(Image.open(path)) for path in originals).scores
    assert min(kendall_tau(scores, saved_again), kendall_tau(scores, mirrored)) >= 0.9


def test_a_mistyped_folder_leaves_the_last_table_alone(run, tmp_path):
    howhard.score(b"junk", output=tmp_path / "scores.csv")
    outcome = run("score", tmp_path / "phtoos", "-o", tmp_path / "scores.csv")
    assert (outcome.status, "no such file or folder" in outcome.err) == (1, True)
    assert howhard.read_scores(tmp_path / "scores.csv").images == ["memory:0"]
