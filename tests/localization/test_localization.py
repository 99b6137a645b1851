import json
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
import pytest
from PIL import Image
from pycocotools.coco import COCO

import howhard
from howhard.core.errors import HowhardError, UsageError
from howhard.data.datasets.dataset import CORNERS
from howhard.localization import reduction
from howhard.localization.mil import ORDERS


@pytest.fixture(scope="module")
def localize(scenes):
    def quickly(dataset=scenes.coco, scores=None, **settings):
        return howhard.localize(dataset, scores, **{"iterations": 3, **settings})

    return quickly


@pytest.fixture(scope="module")
def result(localize):
    return localize()


def test_it_finds_the_pasted_objects(result):
    assert result.classes == {"cat": 12, "cup": 12}
    assert result.corloc.whole_image.value == 0
    assert 75 <= result.corloc.orders[result.order].by_iteration[-1].value <= result.corloc.best_proposal.value


def test_the_coco_file_gives_the_reported_corloc(result, scenes, tmp_path):
    from pycocotools import mask

    result.write(tmp_path / "boxes.json")
    found, truth = COCO(tmp_path / "boxes.json"), COCO(scenes.coco)
    hits = []
    for image, (true,) in truth.imgToAnns.items():
        (box,) = found.imgToAnns[image]
        assert box["category_id"] == true["category_id"]
        hits.append(mask.iou([box["bbox"]], [true["bbox"]], [0]).item() >= 0.5)
    assert result.corloc.orders[result.order].by_iteration[-1].value == pytest.approx(100 * np.mean(hits))


def test_true_boxes_and_flags_change_only_the_measurement(result, localize, scenes):
    dataset = howhard.read_dataset(scenes.coco)
    moved = dataset.objects.with_columns(pl.col(CORNERS) / 10, difficult=pl.col("label") == "cup")
    other = localize(replace(dataset, objects=moved))
    assert other.table.drop("iou", "counted").equals(result.table.drop("iou", "counted"))
    assert other.corloc.labels == 12
    assert other.corloc.orders[other.order].by_class == {"cat": (0, 0, 0), "cup": (None, None, None)}


def test_comparing_runs_every_order_and_keeps_the_chosen_ones_boxes(localize, scenes):
    localize = partial(localize, scores=dict(list(scenes.scores.items())[2:]), relocalize="joined")
    compared = localize(order="hard-to-easy", compare=True, repeats=2)
    assert compared.table.equals(localize(order="hard-to-easy").table)
    assert not compared.table.equals(localize(order="easy-to-hard").table)
    assert "Images with no score, which count as the hardest: 2." in compared.notes
    orders = compared.corloc.orders
    assert tuple(orders) == ORDERS
    difference = orders["random"].by_iteration[-1].value - orders["standard"].by_iteration[-1].value
    assert orders["random"].gain.value == pytest.approx(difference)


def test_without_a_table_the_default_model_orders_the_images(localize, scenes):
    scores = howhard.score(scenes.root / "images")
    assert localize(order="easy-to-hard").table.equals(localize(scores=scores, order="easy-to-hard").table)


def test_the_command_copes_with_an_untidy_folder(run, scenes, tmp_path):
    folder = scenes.copy(tmp_path / "set", range(6))
    (folder / "<b>sky").mkdir()
    Image.new("RGB", (64, 48), "blue").save(folder / "<b>sky" / "blank.png")
    (folder / "broken").mkdir()
    (folder / "broken" / "empty.jpg").touch()
    output, page = tmp_path / "boxes.json", tmp_path / "boxes.html"
    options = ("--preset", "paper", "--windows", 6, "--order", "random", "--report", page, "--json")
    outcome = run("localize", folder, "-o", output, *options)
    assert outcome.status == 3
    assert outcome.json["classes"] == {"<b>sky": 1, "cat": 3, "cup": 3}
    assert outcome.json["corloc"] is None
    for note in ("cannot be read", "no image has, left out (1): broken", "taken whole (1)", "than batches"):
        assert note in outcome.err
    assert json.loads(output.read_text())["annotations"][0]["bbox"] == [0, 0, 64, 48]
    assert page.read_text().count("data:image/") >= 7
    assert "<b>sky" not in page.read_text()


def test_the_command_prints_corloc_by_iteration_and_class(run, result, scenes, tmp_path):
    page = tmp_path / "boxes.html"
    outcome = run("localize", scenes.coco, "--iterations", 3, "--report", page)
    final = f"{result.corloc.orders[result.order].by_iteration[-1]:.1f}"
    assert outcome.status == 0
    assert all(text in shown for text in (final, "cup") for shown in (outcome.out, page.read_text()))


def test_a_class_with_no_negatives_is_left_out(localize, scenes, tmp_path):
    rows = [f"{name},{label}\n{name},thing\n" for name, label in list(scenes.labels.items())[:4]]
    (tmp_path / "labels.csv").write_text("image,label\n" + "".join(rows) + "absent.png,cat\n")
    found = localize(tmp_path / "labels.csv", images=scenes.root / "images")
    assert found.classes == {"cat": 2, "cup": 2}
    assert "for want of negatives (1): thing." in found.notes[-1]
    assert "with no file, left out (1): absent.png." in found.notes[0]
    (tmp_path / "cats.csv").write_text("image,label\n00.png,cat\n02.png,cat\n")
    with pytest.raises(HowhardError, match="images with it and images without it"):
        localize(tmp_path / "cats.csv", images=scenes.root / "images")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"order": "any"}, "Unknown order"),
        ({"iterations": 0}, "`iterations=` must be from 1"),
        ({"cost": 0}, "`cost=` must be above 0"),
        ({"windows": 9}, "goes with `preset='paper'`"),
        ({"preset": "paper", "max_boxes": 2}, "one window a label"),
        ({"order": "random", "batches": 4}, "4 batches need"),
        ({"order": "easy-to-hard", "scores": {"other": 1}}, "no score for any"),
        ({"size": 16}, "as one cell"),
    ],
)
def test_wrong_settings_are_named(localize, settings, message):
    with pytest.raises(HowhardError, match=message):
        localize(**settings)


def test_the_papers_preset_finds_the_objects_among_its_windows(localize):
    corloc = localize(preset="paper", windows=8).corloc
    assert 50 <= corloc.orders["standard"].by_iteration[-1].value <= corloc.best_proposal.value


def test_two_objects_of_a_class_get_two_boxes(localize, scenes, photos, tmp_path):
    folder = scenes.copy(tmp_path, range(24))
    scene = Image.new("RGB", (240, 180), "grey")
    for corner in ((5, 5), (140, 100)):
        scene.paste(Image.open(photos / "chelsea.png").resize((95, 75)), corner)
    scene.save(folder / "cat" / "two.png")
    table = localize(folder, max_boxes=3).table.filter(pl.col("image").str.ends_with("two.png"))
    assert sorted((table["left"] + table["right"] > 1).to_list()) == [False, True]
    assert table["confidence"][0] > table["confidence"][1]


def test_comparing_needs_true_boxes(localize, scenes, tmp_path):
    with pytest.raises(UsageError, match="need true boxes"):
        localize(scenes.copy(tmp_path, range(2)), compare=True)


def test_too_many_features_are_refused(localize, monkeypatch):
    monkeypatch.setattr(reduction, "MAX_FEATURE_BYTES", 1000)
    with pytest.raises(HowhardError, match="over the limit"):
        localize()


def test_the_command_never_overwrites_annotations(run, scenes):
    before = scenes.coco.read_bytes()
    assert run("localize", scenes.coco, "-o", scenes.coco).status == 2
    assert run("localize", scenes.coco, "-o", "boxes.csv").status == 2
    assert run("localize", scenes.coco, "-o", scenes.coco, "--overwrite").status == 2
    assert scenes.coco.read_bytes() == before


def test_on_real_photographs_it_beats_the_whole_image(data):
    dataset = howhard.read_dataset(data / "vsd" / "VOC2012", subset="train")
    present = dataset.objects.join(dataset.images.drop_nulls("path"), on="image", how="semi")
    wanted = present.filter(pl.col("label").is_in(["aeroplane", "bird", "horse"]))
    names = wanted.unique("image", maintain_order=True).group_by("label").head(20)["image"]
    rows = dataset.images["image"].is_in(names.implode()).arg_true().to_numpy()
    corloc = howhard.localize(replace(dataset, objects=wanted).take(rows)).corloc
    (own,) = corloc.orders.values()
    assert own.by_iteration[-1].value > corloc.whole_image.value + 15
