"""How a network wants its pixels scaled and ordered."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from howhard.networks import hub
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD, ExtractorSpec

_SETTINGS = "preprocessor_config.json"


@dataclass(frozen=True)
class Colours:
    """The input is (RGB[order] / 255 − mean) / std."""

    mean: Sequence[float] = IMAGENET_MEAN
    std: Sequence[float] = IMAGENET_STD
    order: Sequence[int] = (0, 1, 2)


def processor_colours(spec: ExtractorSpec) -> Colours:
    """Watch what the model's own image processor does to plain colours. Its settings file leaves out its defaults."""
    from transformers import AutoImageProcessor

    hub.fetch(spec.source, _SETTINGS, spec.revision)
    processor = hub.load_pretrained(AutoImageProcessor, spec.source, spec.revision)
    swatches = [Image.new("RGB", (64, 64), colour) for colour in ("black", "red", "lime", "blue")]
    pixels = processor(images=swatches, return_tensors="pt")["pixel_values"].double().numpy()
    black, *primaries = pixels[..., pixels.shape[-2] // 2, pixels.shape[-1] // 2].reshape(len(swatches), 3)
    rises = np.array(primaries) - black
    std = 1 / rises.max(0)
    return Colours((-black * std).round(6).tolist(), std.round(6).tolist(), rises.argmax(0).tolist())


def stated_colours(spec: ExtractorSpec) -> Colours:
    settings = json.loads(hub.fetch(spec.source, _SETTINGS, spec.revision).read_bytes())
    return Colours(settings.get("image_mean", IMAGENET_MEAN), settings.get("image_std", IMAGENET_STD))
