"""Does spoiling a photograph make it score as easier? The changes here share no code with those of the recipe."""

import argparse
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import skimage.data
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

import howhard
from howhard.core.statistics import mean_estimate
from howhard.data.images.decoder import decode
from howhard.models.model import UNFAMILIAR_NOTE
from howhard.reproduce.data import PaperData

Change = Callable[[Image.Image], Image.Image | bytes]

_STRIP = 6


def saved(image: Image.Image, kind: str, **settings: Any) -> bytes:
    image.save(file := io.BytesIO(), kind, **settings)
    return file.getvalue()


def _mapped(image: Image.Image, change: Callable[[np.ndarray], np.ndarray]) -> Image.Image:
    return Image.fromarray(change(np.asarray(image, np.float32)).clip(0, 255).astype(np.uint8))


def _noise(pixels: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(pixels.shape, np.float32)


def _zoom_blur(image: Image.Image) -> Image.Image:
    insets = np.outer(np.linspace(0, 0.1, 8), image.size)
    boxes = [(x, y, image.width - x, image.height - y) for x, y in insets.tolist()]
    frames = (image.resize(image.size, Image.Resampling.NEAREST, box) for box in boxes)
    return _mapped(image, lambda _: np.mean([np.asarray(frame) for frame in frames], 0))


def _vignette(image: Image.Image) -> Image.Image:
    shade = Image.radial_gradient("L").point(lambda level: min(255, round(1.7 * level))).resize(image.size)
    return Image.composite(Image.new("RGB", image.size), image, shade)


def _inset(image: Image.Image, ground: Image.Image) -> Image.Image:
    ground = ground.convert("RGB").resize((2 * image.width, 2 * image.height), Image.Resampling.NEAREST)
    ground.paste(image, (image.width // 3, image.height // 2))
    return ground


def _on_a_chequered_ground(image: Image.Image) -> Image.Image:
    return _inset(image, Image.fromarray((160 + 95 * (np.indices((24, 24)).sum(0) % 2)).astype(np.uint8)))


def _frosted(image: Image.Image) -> Image.Image:
    places = np.indices(image.size[::-1]) + np.random.default_rng(0).integers(-6, 7, (2, *image.size[::-1]))
    return Image.fromarray(np.asarray(image)[places[0].clip(0, image.height - 1), places[1].clip(0, image.width - 1)])


def _streaks(pixels: np.ndarray) -> np.ndarray:
    drops = np.random.default_rng(0).random((len(pixels) // 20 + 1, pixels.shape[1], 1)) < 0.1
    return drops.repeat(20, 0)[: len(pixels)]


TAUGHT: dict[str, Change] = {
    "Blur, radius 3": lambda image: image.filter(ImageFilter.GaussianBlur(3)),
    "Blur, radius 12": lambda image: image.filter(ImageFilter.GaussianBlur(12)),
    "Darkness, 8% of the light": lambda image: ImageEnhance.Brightness(image).enhance(0.08),
    "Low contrast, 25%": lambda image: ImageEnhance.Contrast(image).enhance(0.25),
    "Noise, σ = 40": lambda image: _mapped(image, lambda pixels: pixels + 40 * _noise(pixels)),
    "JPEG at quality 5": lambda image: saved(image, "JPEG", quality=5),
    "40 pixels across": lambda image: ImageOps.contain(image, (40, 40)),
    "Black bars, to a square": lambda image: ImageOps.pad(image, (500, 500)),
    "Padded to a phone's screen": lambda image: ImageOps.pad(image, (540, 1170)),
    "White margins": lambda image: ImageOps.expand(image, 200, "white"),
    "Chequered margins": _on_a_chequered_ground,
    "Median filter": lambda image: image.reduce(2).filter(ImageFilter.MedianFilter(5)),
    "Zoom blur": _zoom_blur,
    "Vignette": _vignette,
}
UNTAUGHT: dict[str, Change] = {
    "Frosted glass": _frosted,
    "Rain": lambda image: _mapped(image, lambda pixels: 0.7 * pixels + 150 * _streaks(pixels)),
    "Every third row lost": lambda image: _mapped(image, lambda p: p * (np.arange(len(p)) % 3 > 0)[:, None, None]),
    "Speckle": lambda image: _mapped(image, lambda pixels: pixels * (1 + 0.5 * _noise(pixels))),
    "Four levels a colour": lambda image: ImageOps.posterize(image, 2),
    "WebP at quality 0, half size": lambda image: saved(image.reduce(2), "WEBP", quality=0, method=0),
    "Tilted, with grey corners": lambda image: image.rotate(25, Image.Resampling.BILINEAR, True, fillcolor="grey"),
    "On a photograph of gravel": lambda image: _inset(image, Image.fromarray(skimage.data.gravel())),
}


def strip_of(parts: Sequence[Image.Image]) -> Image.Image:
    return Image.fromarray(np.hstack([np.asarray(part.resize((400, 300))) for part in parts]))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--sample", type=int, default=150, help="how many val photographs")
    options = parser.parse_args(arguments)
    data, model = PaperData(options.data), howhard.load_model(options.model)
    chosen = np.random.default_rng(0).permutation(data.val)[: options.sample]
    pictures = [decode(data.refs[at].load()).image for at in chosen]
    before = howhard.score(pictures, model=model).frame["percentile"].to_numpy()
    print("| Change | Of a kind that was taught | Change in mean percentile | Given the note |\n|---|---|---|---|")
    for name, change in (TAUGHT | UNTAUGHT).items():
        after = howhard.score(map(change, pictures), model=model).frame
        rise = mean_estimate(after["percentile"].to_numpy() - before)
        noted = (after["note"] == UNFAMILIAR_NOTE).sum() / len(after)
        shown = f"{rise.value:+.1f} [{rise.low:+.1f}, {rise.high:+.1f}]"
        print(f"| {name} | {'yes' if name in TAUGHT else 'no'} | {shown} | {noted:.0%} |", flush=True)
    starts = range(0, len(pictures) - _STRIP + 1, _STRIP)
    strips = howhard.score((strip_of(pictures[at : at + _STRIP]) for at in starts), model=model).frame["percentile"]
    below = sum(strip < before[at : at + _STRIP].max() for strip, at in zip(strips, starts, strict=True))
    print(f"\n{below} of {len(starts)} strips of {_STRIP} photographs score below their hardest part.")


if __name__ == "__main__":
    main()
