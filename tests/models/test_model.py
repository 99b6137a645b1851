import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import howhard
from benchmarks.quality import strange_images
from howhard.models.calibration import fit_calibration
from howhard.models.folder import save_model
from howhard.models.model import UNFAMILIAR_NOTE


@pytest.fixture
def folder(tmp_path):
    save_model(howhard.load_model("fast"), tmp_path / "model")
    return tmp_path / "model"


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_saved_model_gives_the_same_rows_after_a_move(folder, photos):
    edit_manifest(folder, a_field_from_a_later_release=1)
    moved = shutil.move(folder, folder.with_name("moved"))
    assert howhard.score(photos, model=moved).frame.equals(howhard.score(photos).frame)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "manifest.json").unlink(), "has no manifest.json"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "is damaged"),
        (lambda folder: (folder / "head.safetensors").write_bytes(b"x"), "head.safetensors has changed"),
        (lambda folder: next(folder.glob("*.onnx")).unlink(), "onnx is missing"),
        (lambda folder: edit_manifest(folder, arrays="../model/head.safetensors"), "is missing"),
        (lambda folder: edit_manifest(folder, format_version=2, extractors=0), "newer howhard.*version 2"),
        (lambda folder: edit_manifest(folder, decoder_version=2), "newer howhard.*decoder"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused_by_name(folder, damage, message):
    damage(folder)
    with pytest.raises(howhard.HowhardError, match=message) as caught:
        howhard.load_model(folder)
    assert str(folder) in str(caught.value)


def test_predict_takes_a_path_and_names_a_bad_one(photos, tmp_path):
    model, path = howhard.load_model("fast"), photos / "rocket.jpg"
    assert model.predict(str(path)).score == model.predict(path).score == model.predict(path.read_bytes()).score
    (tmp_path / "page.jpg").write_text("<html>")
    for name, cause in (("page.jpg", "HTML page"), ("absent.jpg", "No such file")):
        with pytest.raises(howhard.HowhardError, match=f"{name}.*{cause}"):
            model.predict(tmp_path / name)


@pytest.mark.parametrize("device", ["gpu", "cuda:x", "cuda:", "CPU", ""])
def test_an_unknown_device_is_an_error_even_where_none_is_needed(device):
    with pytest.raises(howhard.HowhardError, match="Unknown device"):
        howhard.load_model("fast", device=device)


def test_a_model_folder_is_replaced_only_while_it_holds_nothing_else(folder):
    save_model(howhard.load_model("fast"), folder)
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(howhard.HowhardError, match="overwrite"):
        save_model(howhard.load_model("fast"), folder)
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("kind", ["blank", "noise", "text"])
def test_strange_images_get_the_note(kind):
    assert sum(row["note"] == UNFAMILIAR_NOTE for row in howhard.score(strange_images(kind, 20))) >= 18


@pytest.mark.parametrize("name", ["fast", "accurate"])
def test_heat_follows_the_clutter(name, photos):
    scene = Image.open(photos / "chelsea.png").resize((512, 384))
    for at, file in enumerate(["astronaut.png", "camera.png", "coffee.png", "camera.png"] * 2):
        scene.paste(Image.open(photos / file).resize((64, 96)), (at % 2 * 64, at // 2 * 96))
    model = howhard.load_model(name)
    heat, mirrored = (model.predict(image, heat=True).heat for image in (scene, np.asarray(scene)[:, ::-1]))
    assert heat[:, :4].mean() > heat[:, 4:].mean()
    assert mirrored[:, -4:].mean() > mirrored[:, :-4].mean()


@given(st.integers(0, 1000), st.integers(10, 800), st.sampled_from([-1.0, 0.0, 1.0]))
def test_calibration_keeps_the_order_whatever_it_was_fitted_on(seed, rows, slope):
    raw, noise = np.random.default_rng(seed).normal(size=(2, rows))
    calibration = fit_calibration(raw, slope * raw + noise)
    score, percentile, low, high = np.array([calibration.apply(x) for x in np.linspace(-6, 6, 40)]).T
    assert (np.diff(score) > 0).all()
    assert (np.diff(percentile) >= 0).all()
    assert ((low <= score) & (score <= high)).all()


def test_intervals_cover_four_fifths_of_simulated_scores_where_noise_is_low_and_high():
    random = np.random.default_rng(0)
    raw = random.uniform(size=6000)
    human = raw + random.exponential(0.1 + raw)
    calibration = fit_calibration(raw[:3000], human[:3000])
    _, _, low, high = np.array([calibration.apply(x) for x in raw[3000:]]).T
    covered = (low <= human[3000:]) & (human[3000:] <= high)
    assert [covered[raw[3000:] < 0.3].mean(), covered[raw[3000:] > 0.7].mean()] == pytest.approx([0.8, 0.8], abs=0.05)
