import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from PIL import Image

import howhard
from howhard.core.errors import HowhardError, UsageError

COSTS = {"cheap_cost": 1, "costly_cost": 11, "scorer_cost": 0.1}


def write_labels(path, labels):
    path.write_text("image,label\n" + "".join(f"{image},{label}\n" for image, label in labels.items()))


@pytest.fixture(scope="module")
def pictures(data, tmp_path_factory):
    """Sixty real photographs, every other one heavily blurred. Any more, and those would all look like copies."""
    folder = tmp_path_factory.mktemp("learning")
    for n, photo in enumerate(sorted((data / "vsd/originals").iterdir())[:60]):
        image = Image.open(photo)
        (image.resize((24, 24)).resize(image.size) if n % 2 else image).save(folder / f"{n:02}.jpg")
    return folder


@pytest.fixture
def folder(pictures, tmp_path, monkeypatch):
    """Simulated classifiers: the cheap one fails on the blurred photographs."""
    monkeypatch.chdir(shutil.copytree(pictures, tmp_path / "work"))
    write_models({f"{n:02}.jpg": n % 2 for n in range(60)}, tmp_path / "work")
    return tmp_path / "work"


def write_models(fails, folder):
    for name in ("truth", "large"):
        write_labels(folder / f"{name}.csv", dict.fromkeys(fails, "cat"))
    write_labels(folder / "small.csv", {image: "dog" if wrong else "cat" for image, wrong in fails.items()})


def learn(name="router", **options):
    return howhard.route("truth.csv", cheap="small.csv", costly="large.csv", learn=name, **COSTS | options)


def test_the_folder_routes_new_images_as_it_learned_to(folder, data):
    result = learn()
    assert (result.method, result.verdict) == ("learned", "better")
    assert result.chosen.value > 0.95
    assert list(result.options) == ["cheap", "costly", "random", "difficulty", "learned", "oracle"]
    sharp = [Image.open(photo) for photo in sorted((data / "vsd/originals").iterdir())[-4:]]
    blurred = [image.resize((24, 24)).resize(image.size) for image in sharp]
    router = howhard.Router(result.threshold, cheap=lambda _: "cheap", costly=lambda _: "costly", model="router")
    assert router.map(sharp + blurred) == ["cheap"] * 4 + ["costly"] * 4
    assert "not difficulty" in (folder / "router/README.md").read_text("utf-8")


def test_random_gains_are_not_learned_even_from_copies(folder):
    fails = {}
    for n, wrong in enumerate(np.random.default_rng(0).permutation(60) % 2):
        Image.open(f"{n:02}.jpg").transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(f"{n:02}-mirrored.jpg")
        shutil.copy(f"{n:02}.jpg", f"{n:02}-copy.jpg")
        fails |= {f"{n:02}{ending}.jpg": wrong for ending in ("", "-mirrored", "-copy")}
    write_models(fails, folder)
    result = learn()
    assert result.verdict != "better"
    assert any("near-copies" in note for note in result.notes)


def test_scores_that_are_given_are_the_rival(folder):
    result = learn(scores={f"{n:02}.jpg": -(n % 2) for n in range(60)})
    assert (result.options["difficulty"].value, result.best) == (0.5, "learned")


def test_the_command_counts_an_unreadable_image_and_can_run_again(folder, run):
    (folder / "07.jpg").write_bytes(b"no image")
    command = ("route", "truth.csv", "--cheap", "small.csv", "--costly", "large.csv", "--learn", "router", "--json")
    command += ("--cheap-cost", 1, "--costly-cost", 11, "-o", "routes.csv", "--report", "r.html")
    first, second = run(*command), run(*command)
    assert (first.status, first.json["n"], first.json["failed_images"]) == (3, 59, 1)
    assert "07.jpg" in first.err
    assert (second.status, second.json) == (3, first.json)
    assert pl.read_csv("routes.csv").height == 59
    assert run("score", "00.jpg", "--model", "router").status == 0


def test_a_folder_of_the_users_is_not_replaced(folder):
    (folder / "mine").mkdir()
    (folder / "mine/notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="overwrite"):
        learn("mine")
    shutil.move("small.csv", "mine")
    with pytest.raises(UsageError, match="one of the inputs"):
        howhard.route("truth.csv", None, "mine/small.csv", "large.csv", learn="mine", overwrite=True, **COSTS)


@pytest.mark.parametrize(
    ("fails", "message"),
    [
        ({f"{n:02}.jpg": n % 2 for n in range(10)}, "at least 20"),
        ({f"{n:02}.jpg": 0 for n in range(60)}, "nothing to learn"),
        ({f"absent{n}.jpg": n % 2 for n in range(60)}, "none was found"),
    ],
)
def test_what_cannot_be_learned_is_refused(folder, fails, message):
    write_models(fails, folder)
    with pytest.raises(HowhardError, match=message):
        learn()
    assert not (folder / "router").exists()


def test_learning_needs_only_the_core_install(folder):
    script = (
        "import sys, howhard; sys.modules.update(dict.fromkeys(['sklearn', 'torch', 'pycocotools', 'matplotlib']));"
        f"howhard.route('truth.csv', None, 'small.csv', 'large.csv', learn='router', **{COSTS})"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert (folder / "router/manifest.json").is_file()
