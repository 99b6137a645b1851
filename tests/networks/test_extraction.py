import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

from howhard import Extractor, HowhardError
from howhard.data.sources.finder import find_images
from howhard.networks import extraction
from howhard.networks.extraction import extract_features
from howhard.networks.naming import backbone_spec
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD


@pytest.mark.parametrize("shape", ["N, 3, H, W", "1, 3, 32, 32", "5, 3, 32, 32"])
def test_the_pyramid_shows_each_cell_in_turn_then_the_mirror_images(mean_colour_network, shape):
    colours = np.random.default_rng(0).integers(256, size=(3, 3, 3), dtype=np.uint8)
    board = Image.fromarray(colours).resize((300, 300), Image.Resampling.NEAREST)
    spec = backbone_spec(mean_colour_network(shape), pyramid=True, flip=True)
    views = Extractor(spec)(board)["y"].reshape(28, 3)
    assert views[5:14] == pytest.approx((colours.reshape(9, 3) / 255 - IMAGENET_MEAN) / IMAGENET_STD, abs=0.06)
    assert views[14:] == pytest.approx(views[:14], abs=0.02)


@pytest.mark.parametrize("name", ["facebook/dinov2-small", "facebook/detr-resnet-50"])
def test_averaged_features_are_the_same_for_a_mirror_image(photos, name):
    picture = Image.open(photos / "coffee.png").resize((128, 128))
    extractor = Extractor(backbone_spec(name, size=128, flip="mean"))
    plain, mirrored = extractor(picture), extractor(ImageOps.mirror(picture))
    for key, array in plain.items():
        assert array == pytest.approx(mirrored[key][:, ::-1] if key == "cells" else mirrored[key], abs=1e-3)


def test_folding_a_detectors_norms_does_not_change_what_it_finds(photos, monkeypatch):
    monkeypatch.setenv("HOWHARD_PRECISION", "float32")
    spec, picture = backbone_spec("facebook/detr-resnet-50", size=128), Image.open(photos / "coffee.png")
    folded = Extractor(spec)(picture)
    monkeypatch.setattr("howhard.networks.detector._fold_frozen_norms", lambda model: None)
    for key, array in Extractor(spec)(picture).items():
        assert folded[key] == pytest.approx(array, abs=1e-3)


def test_the_cache_goes_by_content_and_settings(photos, mean_colour_network, tmp_path, monkeypatch):
    network, copies = mean_colour_network(), shutil.copytree(photos, tmp_path / "copies")
    first = extract_features(list(find_images(photos)), [backbone_spec(network, size=48)])
    monkeypatch.setattr(extraction, "Extractor", lambda *_: pytest.fail("the network ran"))
    again = extract_features(list(find_images(copies)), [backbone_spec(network, size=48)])
    np.testing.assert_equal(again.matrix, first.matrix)
    with pytest.raises(pytest.fail.Exception):
        extract_features(list(find_images(copies)), [backbone_spec(network, size=64)])
    Image.new("RGB", (9, 9), "teal").save(copies / "coffee.png")
    with pytest.raises(pytest.fail.Exception):
        extract_features(list(find_images(copies)), [backbone_spec(network, size=48)])


@pytest.mark.parametrize(
    ("name", "pooling", "width"),
    [
        ("resnet18", "last", 512),
        ("timm/resnet18.a1_in1k", "statistics", 3 * (64 + 128 + 512)),
        ("facebook/dinov2-small", "last", 384),
        ("microsoft/resnet-50", "cells", 2048),
    ],
)
def test_hub_backbones_know_a_picture_from_its_mirror_image(photos, name, pooling, width):
    cat, cup = (Image.open(photos / file) for file in ("chelsea.png", "coffee.png"))
    extractor = Extractor(backbone_spec(name, pooling=pooling, size=112))
    embeddings = [extractor(image)["embedding"] for image in (cat, ImageOps.mirror(cat), cup)]
    assert len(embeddings[0]) == width
    assert np.corrcoef(embeddings)[0, 1] > np.corrcoef(embeddings)[0, 2]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("resnet18000", "Unknown backbone"),
        ("./weights/net", "Unknown backbone"),
        ("typo.onnx", "Cannot read typo.onnx"),
    ],
)
def test_a_wrong_name_never_reaches_the_hub(name, message):
    with pytest.raises(HowhardError, match=message):
        backbone_spec(name)


def test_an_unreachable_hub_gets_a_clear_message(tmp_path, monkeypatch):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed_port.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        script = "from howhard.networks.naming import backbone_spec; backbone_spec('facebook/dinov2-small')"
        errors = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "Cannot reach the Hugging Face hub to download facebook/dinov2-small" in errors
