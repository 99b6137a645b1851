"""The `scenes` fixture, shared by both applications."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CLASSES = ("cat", "cup")


@dataclass
class Scenes:
    """Simulated scenes: a photograph of a cat or of a cup, pasted somewhere on a smooth background."""

    root: Path
    labels: dict[str, str]

    @property
    def coco(self):
        return self.root / "instances.json"

    @property
    def scores(self):
        return {name: float(number) for number, name in enumerate(self.labels)}

    def copy(self, folder, numbers, *, by_class=True):
        for name in np.array(list(self.labels))[list(numbers)]:
            target = folder / self.labels[name] if by_class else folder
            target.mkdir(parents=True, exist_ok=True)
            shutil.copy(self.root / "images" / name, target)
        return folder


@pytest.fixture(scope="session")
def scenes(photos, tmp_path_factory):
    root, generator = tmp_path_factory.mktemp("scenes"), np.random.default_rng(0)
    (root / "images").mkdir()
    things = [Image.open(photos / name).convert("RGB") for name in ("chelsea.png", "coffee.png")]
    images, annotations = [], []
    for number in range(24):
        scene = Image.fromarray(generator.integers(90, 200, (2, 2, 3), np.uint8)).resize((240, 180))
        width, height = generator.integers((100, 80), (130, 100)).tolist()
        x, y = generator.integers(5, (235 - width, 175 - height)).tolist()
        scene.paste(things[number % 2].resize((width, height)), (x, y))
        scene.save(root / "images" / f"{number:02}.png")
        images.append({"id": number, "file_name": f"{number:02}.png", "width": 240, "height": 180})
        box = [x, y, width, height]
        annotations.append({"id": number, "image_id": number, "category_id": 7 + number % 2, "bbox": box})
    categories = [{"id": 7 + number, "name": name} for number, name in enumerate(CLASSES)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (root / "instances.json").write_text(json.dumps(document))
    return Scenes(root, {image["file_name"]: CLASSES[image["id"] % 2] for image in images})
