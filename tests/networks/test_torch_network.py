import json

import numpy as np
import pytest
import torch
from PIL import Image

from howhard import Extractor
from howhard.networks import hub, torch_network
from howhard.networks.colours import processor_colours
from howhard.networks.naming import backbone_spec
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD


@pytest.mark.parametrize(
    ("settings", "mean", "std", "order"),
    [
        ({"image_processor_type": "DetrImageProcessor"}, IMAGENET_MEAN, IMAGENET_STD, [0, 1, 2]),
        ({"image_processor_type": "RTDetrImageProcessor", "image_mean": IMAGENET_MEAN}, [0] * 3, [1] * 3, [0, 1, 2]),
        ({"feature_extractor_type": "MobileViTFeatureExtractor", "size": 288}, [0] * 3, [1] * 3, [2, 1, 0]),
        ({"image_processor_type": "ViTImageProcessor"}, [0.5] * 3, [0.5] * 3, [0, 1, 2]),
    ],
)
def test_a_backbone_gets_the_colours_that_its_own_processor_gives(settings, mean, std, order, tmp_path, monkeypatch):
    spec = backbone_spec("facebook/dinov2-small")
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    monkeypatch.setattr(hub, "fetch", lambda name, file, revision: tmp_path / file)
    colours = processor_colours(spec)
    assert spec.own_colours
    assert (colours.mean, colours.std, colours.order) == (pytest.approx(mean), pytest.approx(std), order)


def test_full_precision_turns_off_bfloat16_and_tf32_and_puts_the_callers_settings_back(photos, monkeypatch):
    monkeypatch.setattr(torch_network, "cpu_has_bfloat16", lambda: True)
    seen, embeddings = [], []

    def note(module, inputs):
        if isinstance(module, torch.nn.Conv2d):
            seen.append((inputs[0].dtype, torch.backends.cudnn.conv.fp32_precision))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        for precision, wanted in (("auto", (torch.bfloat16, "tf32")), ("float32", (torch.float32, "ieee"))):
            monkeypatch.setenv("HOWHARD_PRECISION", precision)
            seen.clear()
            embeddings.append(Extractor(backbone_spec("resnet18", size=64))(Image.open(photos / "coffee.png")))
            assert set(seen) == {wanted}
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"
    assert 0.99 < np.corrcoef([arrays["embedding"] for arrays in embeddings])[0, 1] < 1
