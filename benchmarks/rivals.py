"""What howhard is timed against. Weights are random, since they do not change the work."""

from collections.abc import Callable, Sequence
from pathlib import Path

import timm
import torch
from PIL import Image

from howhard.core.parallel import thread_map

Rival = Callable[[Sequence[Path]], object]

_PEER_BATCH = 32


def decode_only(files: Sequence[Path]) -> None:
    """The fastest decode that Pillow has, at reduced size where the format allows, on all cores."""

    def decode(path: Path) -> None:
        with Image.open(path) as image:
            image.draft("RGB", (224, 224))
            image.load()

    list(thread_map(decode, files))


def peer() -> Rival:
    """CLIP ViT-B/32 in PyTorch fp32, in batches of 32, with decoding spread over all cores too."""
    network, prepare = _network("vit_base_patch32_clip_224")

    def run(files: Sequence[Path]) -> None:
        for start in range(0, len(files), _PEER_BATCH):
            batch = thread_map(
                lambda path: prepare(Image.open(path).convert("RGB")), files[start : start + _PEER_BATCH]
            )
            network(torch.stack(list(batch)))

    return run


def paper_model(pyramid_and_flip: bool = True) -> Rival:
    """VGG-16 in fp32 on 14 crops and their mirror images. The paper's best model runs VGG-f on them as well."""
    network, prepare = _network("vgg16")
    grids = (1, 2, 3) if pyramid_and_flip else (1,)
    cells = [(x / n, y / n, (x + 1) / n, (y + 1) / n) for n in grids for y in range(n) for x in range(n)]

    def run(files: Sequence[Path]) -> None:
        for path in files:
            image = Image.open(path).convert("RGB")
            w, h = image.size
            crops = torch.stack([prepare(image.crop((a * w, b * h, c * w, d * h))) for a, b, c, d in cells])
            network(torch.cat([crops, crops.flip(3)]) if pyramid_and_flip else crops)

    return run


def _network(name: str) -> tuple[Callable[[torch.Tensor], object], Callable[[Image.Image], torch.Tensor]]:
    network = timm.create_model(name, num_classes=0).eval().requires_grad_(False)
    return network, timm.data.create_transform(**timm.data.resolve_model_data_config(network))
