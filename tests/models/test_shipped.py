"""What the shipped weights must do, on pictures that scikit-image ships. None of them was trained on."""

import json
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image, ImageOps

import howhard
from benchmarks.spoiled import TAUGHT, UNTAUGHT, strip_of
from howhard.models.model import UNFAMILIAR_NOTE

REFERENCE = json.loads(Path(__file__).with_name("reference_scores.json").read_bytes())
SAMPLES = Path(skimage.data.data_dir)
STRANGE = ["text.png", "logo.png", "horse.png", "cell.png", "microaneurysms.png", "page.png"]


@pytest.fixture(scope="module")
def pictures(photos):
    return [Image.open(path).convert("RGB") for path in sorted(photos.iterdir())]


@pytest.mark.parametrize("name", ["fast", "accurate"])
def test_the_reference_scores_hold(name):
    reference = REFERENCE[name]
    table = howhard.score([SAMPLES / file for file in reference["scores"]], model=name)
    assert table[0]["model"] == reference["model"]
    assert table.scores == pytest.approx(list(reference["scores"].values()), abs=0.03)
    assert table.frame["note"].null_count() == len(table)


def test_every_way_in_gives_the_reference_score(run):
    path, wanted = SAMPLES / "coffee.png", REFERENCE["fast"]["scores"]["coffee.png"]
    with path.open("rb") as file:
        table = howhard.score([path, str(path), path.read_bytes(), file, Image.open(path), skimage.data.coffee()])
    assert len(set(table.scores)) == 1
    assert table.scores[0] == pytest.approx(wanted, abs=0.03)
    assert f",{table.scores[0]:g}," in run("score", path).out


def test_accurate_makes_up_for_bars(pictures):
    fast, accurate = (howhard.load_model(name) for name in ("fast", "accurate"))

    def own_rise(images):
        features = np.stack([fast.predict(image).embedding for image in images])
        return (accurate.rise.of(features) - fast.rise.of(features)).mean()

    assert own_rise(pictures) < 0.03 < 0.08 < own_rise(ImageOps.expand(p, (0, p.height // 8)) for p in pictures)


@pytest.mark.parametrize("change", TAUGHT | UNTAUGHT)
def test_spoiling_does_not_make_photographs_easier(change, pictures):
    before, after = (
        howhard.score(each).frame["percentile"] for each in (pictures, map((TAUGHT | UNTAUGHT)[change], pictures))
    )
    assert after.mean() > before.mean() - 3


def test_accurate_does_not_take_a_spoiled_picture_for_an_empty_one(pictures):
    changes = ("Blur, radius 12", "Darkness, 8% of the light", "Padded to a phone's screen")
    original, *spoiled = howhard.score(
        [pictures[1], *(TAUGHT[name](pictures[1]) for name in changes)], model="accurate"
    ).scores
    assert min(spoiled) > original


def test_a_strip_is_no_easier_than_its_hardest_part(pictures):
    *parts, strip = howhard.score([*pictures, strip_of(pictures)]).scores
    assert strip > max(parts)


def test_pictures_that_are_not_photographs_or_are_past_recognition_get_the_note(pictures):
    unrecognisable = [pictures[0].resize((8, 8)), Image.fromarray(np.asarray(pictures[0]) // 64)]
    table = howhard.score([*(SAMPLES / name for name in STRANGE), *unrecognisable])
    assert [row["image"] for row in table if row["note"] != UNFAMILIAR_NOTE] == []
