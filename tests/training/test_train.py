import json
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageEnhance, ImageOps

import howhard

train_ungrouped = partial(howhard.train, near_copies=False)


@pytest.fixture(scope="module")
def crops(photos, tmp_path_factory):
    """Crops of real photographs, with a simulated score: how much their colour was raised. They are near-copies."""
    folder, random, scores = tmp_path_factory.mktemp("crops"), np.random.default_rng(0), {}
    originals = [Image.open(photos / name) for name in ("astronaut.png", "chelsea.png", "coffee.png")]
    for number in range(100):
        left, top, scores[f"{number:03}"] = *random.integers(100, size=2).tolist(), random.uniform(0, 2)
        crop = originals[number % 3].crop((left, top, left + 200, top + 200))
        ImageEnhance.Color(crop).enhance(scores[f"{number:03}"]).save(folder / f"{number:03}.jpg")
    return folder, scores


@pytest.mark.parametrize("regressor", ["krr", "ridge", "svr"])
def test_the_folder_learns_the_users_scores_and_scores_with_them(run, crops, tmp_path, regressor):
    folder, scores = crops
    howhard.read_scores(scores).write(tmp_path / "scores.csv")
    outcome = run(
        "train",
        folder,
        tmp_path / "scores.csv",
        "-o",
        tmp_path / "m",
        "--regressor",
        regressor,
        "--no-near-copies",
        "--json",
    )
    assert outcome.json["tau"]["value"] > 0.6
    assert outcome.json["mse"] < outcome.json["constant_mse"] / 2
    assert outcome.json["verdict"].startswith("Better than the shipped")
    assert howhard.evaluate(howhard.score(folder, model=tmp_path / "m"), scores).tau > 0.6
    fitted_on = json.loads((tmp_path / "m/manifest.json").read_text())["description"]["fitted_on"]
    assert (fitted_on[0]["images"], fitted_on[1]["inherited"]) == (100, True)


def test_it_says_when_it_is_no_better_than_chance_or_than_the_shipped_model(crops):
    folder, scores = crops
    shuffled = dict(zip(scores, np.random.default_rng(1).permutation(list(scores.values())), strict=True))
    assert train_ungrouped(folder, shuffled).verdict.startswith("No better than chance")
    assert "than the shipped" in (verdict := train_ungrouped(folder, howhard.score(folder)).verdict)
    assert not verdict.startswith("Better")


def test_held_out_scores_never_shape_the_model(crops):
    folder, scores = crops
    split = pl.DataFrame({"image": list(scores), "split": ["train"] * 60 + ["val"] * 20 + ["test"] * 20})
    changed = {name: score if int(name) < 60 else -score for name, score in scores.items()}
    first, second = (train_ungrouped(folder, table, split=split) for table in (scores, changed))
    assert first.model.id == second.model.id
    assert (first.fitted_on, first.tau.n, first.tau.value) == (60, 20, -second.tau.value)


def test_an_images_own_score_never_shapes_its_out_of_fold_score(crops):
    folder, scores = crops
    before, after = (
        howhard.out_of_fold(folder, table, near_copies=False).scores for table in (scores, scores | {"007": 50})
    )
    assert before[7] == after[7]
    assert not np.allclose(before, after)


def test_the_paper_preset_fits_28_views_on_the_scores_own_scale(crops, tmp_path):
    folder, scores = crops
    few = dict(list(scores.items())[:24])
    result = train_ungrouped(folder, few, tmp_path / "m", preset="paper", backbones=["resnet18"], size=32)
    assert len(result.model.head.weights) == 28 * 512
    assert howhard.score(folder / "000.jpg", model=tmp_path / "m").scores[0] == pytest.approx(1, abs=0.7)


def test_a_card_gives_no_interval_for_a_few_held_out_images(crops, tmp_path):
    folder, scores = crops
    result = train_ungrouped(folder, dict(list(scores.items())[:24]), tmp_path / "m")
    assert result.model.description.accuracy.n < 10
    assert "allow no interval" in (tmp_path / "m/README.md").read_text("utf-8")


def test_missing_values_unmatched_rows_and_bad_files_are_counted(crops, tmp_path):
    folder, scores = crops
    (tmp_path / "bad.jpg").write_text("not an image")
    result = train_ungrouped([folder, tmp_path], scores | {"000": None, "stranger": 1, "bad": 1})
    assert (result.fitted_on, result.failed) == (99, 1)
    assert (result.join.images_without_score, result.join.rows_without_image) == (1, 1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(f"{n:03}", n) for n in range(8)], "Too few images"),
        ([(f"{n:03}", 2) for n in range(40)], "are all 2"),
        ([("000", 1), ("000", 2)], "more than one row for 000"),
        ([("cat", 1), ("dog", 2)], "no score for any"),
    ],
)
def test_scores_that_cannot_be_learned_get_a_message_and_no_folder(run, crops, tmp_path, rows, message):
    (tmp_path / "s.csv").write_text("".join(f"{name},{score}\n" for name, score in rows))
    outcome = run("train", crops[0], tmp_path / "s.csv", "-o", tmp_path / "m")
    assert (outcome.status, message in outcome.err, (tmp_path / "m").exists()) == (1, True, False)


def test_images_that_the_shipped_network_learned_from_are_never_held_out(data):
    paths, scores = sorted((data / "vsd/VOC2012/JPEGImages").iterdir())[:60], data / "vsd/VSD_dataset.csv"
    seen = howhard.load_model("fast").has_seen(map(str, paths))
    learned, new = (
        [path for path, flag in zip(paths, seen, strict=True) if flag == wanted] for wanted in (True, False)
    )
    assert howhard.train(learned + new[:6], scores).tau.n == 6
    with pytest.raises(howhard.HowhardError, match="learned from some"):
        howhard.out_of_fold(paths, scores, backbones=["fast"])


@pytest.fixture(scope="module")
def thrice(data, tmp_path_factory):
    """Sixty photographs with random scores, each as it is, shrunk and mirrored."""
    folder, scores, paths = tmp_path_factory.mktemp("thrice"), {}, sorted((data / "vsd/originals").glob("*.jpg"))[:60]
    for number, (path, score) in enumerate(zip(paths, np.random.default_rng(0).random(60), strict=True)):
        image = Image.open(path).convert("RGB")
        for form, copy in enumerate((image, image.reduce(2), ImageOps.mirror(image))):
            copy.save(folder / f"{form}-{number}.jpg")
            scores[f"{form}-{number}"] = score
    return folder, scores


def test_copies_cannot_make_random_scores_look_learnable(thrice):
    result = howhard.train(*thrice)
    assert (result.tau.n, result.fitted_on) == (15, 180)
    assert result.verdict.startswith("No better than chance")
    assert howhard.train(*thrice, near_copies=False).tau.value > 0.6
    assert abs(howhard.evaluate(howhard.out_of_fold(*thrice), thrice[1]).tau) < 0.3


def test_copies_cannot_narrow_a_models_intervals(thrice, photos):
    table = howhard.score(photos, model=howhard.train(*thrice).model).frame
    assert (table["high"] - table["low"]).mean() > 0.6  # 80% of uniform scores span 0.8.


def test_a_given_split_does_not_judge_by_copies_of_training_images(thrice):
    folder, scores = thrice
    parts = ["val" if name.startswith("2-") or int(name[2:]) >= 40 else "train" for name in scores]
    result = howhard.train(folder, scores, split=pl.DataFrame({"image": list(scores), "split": parts}))
    assert (result.tau.n, result.fitted_on) == (20, 80)
    assert any("40 of the split's held-out images are near-copies" in note for note in result.notes)


def test_many_copies_of_a_few_photographs_are_too_few(photos, tmp_path):
    for number, path in enumerate(sorted(photos.iterdir()) * 5):
        shutil.copy(path, tmp_path / f"{number}{path.suffix}")
    with pytest.raises(howhard.HowhardError, match="distinct: 5 of 25"):
        howhard.train(tmp_path, {str(number): number % 5 for number in range(25)})


def test_another_folders_scores_are_not_fitted(crops, tmp_path):
    folder, scores = crops
    with pytest.raises(howhard.HowhardError, match="no score for any"):
        howhard.train(folder, {f"elsewhere/{name}.jpg": score for name, score in scores.items()})


def test_only_an_earlier_model_is_replaced(run, crops, tmp_path):
    folder, scores = crops
    pl.DataFrame({"file": list(scores), "MOS": list(scores.values())}).write_csv(tmp_path / "s.csv")
    command = ("train", folder, tmp_path / "s.csv", "--score-column", "MOS", "--no-near-copies", "-o")
    assert run(*command, tmp_path / "m").status == 0
    again = run(*command, tmp_path / "m", "--report", tmp_path / "r.html")
    assert (again.status, "The shipped model" in again.out) == (0, True)
    assert "Predicted scores against yours" in (tmp_path / "r.html").read_text()
    (tmp_path / "m/notes.txt").write_text("mine")
    assert "--overwrite" in run(*command, tmp_path / "m").err
    assert run(*command, folder, "--overwrite").status == 2
    assert (len(list(folder.iterdir())), (tmp_path / "m/notes.txt").exists()) == (100, True)
    assert run(*command, tmp_path / "m", "--overwrite").status == 0


def test_the_default_needs_neither_scikit_learn_nor_pytorch(crops, tmp_path):
    howhard.read_scores(crops[1]).write(tmp_path / "s.csv")
    program = (
        "import sys, howhard; howhard.train(*sys.argv[1:], near_copies=False);"
        " howhard.select(howhard.score(sys.argv[1]), diverse=5);"
        "assert not {'sklearn', 'torch', 'faiss'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, crops[0], tmp_path / "s.csv"], check=True)
