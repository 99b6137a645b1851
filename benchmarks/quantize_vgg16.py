"""Write VGG-16 as an 8-bit ONNX file, which halves the time that `howhard reproduce --vgg-16 FILE` takes."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import timm
import torch

from howhard.data.images.decoder import decode
from howhard.data.sources.finder import find_images
from howhard.networks.spec import IMAGENET_MEAN, IMAGENET_STD

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from onnxruntime import quantization

CALIBRATION_IMAGES = 24


class Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, images: Path) -> None:
        self._batches = self._read(images)

    def _read(self, images: Path) -> Iterator[dict[str, np.ndarray]]:
        for ref in islice(find_images(images), CALIBRATION_IMAGES):
            pixels = np.asarray(decode(ref.load()).image.resize((224, 224))) / 255
            yield {"pixels": ((pixels - IMAGENET_MEAN) / IMAGENET_STD).transpose(2, 0, 1)[None].astype(np.float32)}

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(self._batches, None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="photographs from which to take the activations' ranges")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    network = timm.create_model("hf-hub:timm/vgg16.tv_in1k", pretrained=True, num_classes=0).eval()
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, "vgg16.onnx")
        names = {"input_names": ["pixels"], "output_names": ["embedding"], "dynamic_axes": {"pixels": [0]}}
        torch.onnx.export(network, (torch.zeros(1, 3, 224, 224),), plain, dynamo=False, **names)  # type: ignore[arg-type]
        quantization.quantize_static(
            plain,
            arguments.output,
            Examples(arguments.images),
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
        )


if __name__ == "__main__":
    main()
