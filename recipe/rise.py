"""Make up for the student where it falls short: on spoiling that is uneven, and on margins that are not plain."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter
from sklearn.neural_network import MLPClassifier

from howhard.core.statistics import Floats
from howhard.models.rise import Rise
from howhard.networks.views import quickly_resized
from recipe.lessons import harder
from recipe.spoiling import blur, darken, fade, spoil
from recipe.student import SIDE

_HIDDEN_UNITS = 96
_PHOTOGRAPHS_RAISED = 0.001
_CHECKED_EVERY = 3
_WORTH_RAISING, _RISE_FOR_EACH_LOGIT = 0.1, 0.5
_SIZE = (SIDE, SIDE)


def fit_rise(describe: Callable[[Image.Image], Floats], photographs: Sequence[Image.Image], seed: int = 0) -> Rise:
    """The first feature is the student's score. The floor is set on photographs that are not fitted."""
    random, rows, targets, checked = np.random.default_rng(seed), [], [], []
    for at, photograph in enumerate(photographs):
        small = Image.fromarray(quickly_resized(photograph, _SIZE))
        clean = describe(small)
        if at % _CHECKED_EVERY == 0:
            checked.append(clean)
            continue
        rows.append(clean)
        targets.append(0.0)
        for change in random.choice(len(_CHANGES), 0 if at % 2 else 2):
            strength = random.uniform(0.15, 0.8)
            rows.append(describe(_CHANGES[change](small, strength, random)))
            targets.append(max(harder(float(clean[0]), strength) - float(rows[-1][0]), 0))
    return _fit(np.stack(rows), np.array(targets) > _WORTH_RAISING, np.stack(checked), seed)


def _fit(features: Floats, falls_short: np.ndarray, checked: Floats, seed: int) -> Rise:
    centre, spread = features.mean(0), features.std(0) + 0.1 * features.std(0).mean()
    network = MLPClassifier(hidden_layer_sizes=[_HIDDEN_UNITS], alpha=1.0, early_stopping=True, random_state=seed)
    network.set_params(learning_rate_init=5e-4, n_iter_no_change=5).fit((features - centre) / spread, falls_short)
    hidden, weights = network.coefs_[0] / spread[:, None], _RISE_FOR_EACH_LOGIT * network.coefs_[1][:, 0]
    hidden_bias = network.intercepts_[0] - centre @ hidden
    bias = -np.quantile(np.maximum(checked @ hidden + hidden_bias, 0) @ weights, [1 - _PHOTOGRAPHS_RAISED])
    return Rise(*(part.astype(np.float32) for part in (hidden, hidden_bias, weights, bias)))


def _unevenly(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    """Spoiled towards the edges, in the middle, or in patches."""
    spoiler = (blur, blur, darken, fade, spoil)[random.integers(5)]
    if random.random() < 0.6:
        mask = np.asarray(Image.radial_gradient("L").resize(_SIZE), np.float32) * random.uniform(1.3, 3)
        mask = mask if random.random() < 0.8 else 400 - mask
    else:
        patches = random.normal(170, 150, (random.integers(2, 7),) * 2).astype(np.float32)
        mask = np.asarray(Image.fromarray(patches).resize(_SIZE, Image.Resampling.BICUBIC))
    spoiled = spoiler(image, min(1, strength + 0.15), random)
    return Image.composite(spoiled, image, Image.fromarray(mask.clip(0, 255).astype(np.uint8)))


def _shaken(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    """The mean of a few frames while the camera slides, turns or zooms."""
    slide, (zoom, turn) = random.normal(0, 25, 2), random.normal(0, 0.3, 2)
    slide, zoom, turn = (
        part * share for part, share in zip((slide, zoom, turn), random.dirichlet([0.3] * 3), strict=True)
    )
    frames = []
    for time in np.linspace(-strength, strength, random.choice([2, 4, 8, 8])):
        matrix = np.eye(2) + time * np.array([[zoom, turn], [-turn, zoom]]) - strength * abs(zoom) * np.eye(2)
        offset = (np.eye(2) - matrix) @ np.array(_SIZE) / 2 + time * slide
        frames.append(
            np.asarray(image.transform(_SIZE, Image.Transform.AFFINE, np.c_[matrix, offset].ravel().tolist()))
        )
    return Image.fromarray(np.mean(frames, 0, np.float32).astype(np.uint8))


def _smoothed(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    """Detail is lost and edges stay, as under a phone's noise reduction."""
    side = round(SIDE * (0.75 - 0.7 * strength))
    rank = ImageFilter.RankFilter(3, int(random.choice([1, 4, 4, 7])))
    return image.resize((side, side)).filter(rank).filter(ImageFilter.MedianFilter(3)).resize(_SIZE)


def _on_a_pattern(image: Image.Image, strength: float, random: Generator) -> Image.Image:
    """Inside margins of tiles, stripes, grain, or the picture's own edges."""
    size = np.maximum((0.9 * 0.06**strength) ** random.dirichlet([1.5, 1.5]) * SIDE, 16).astype(int)
    corner = ((SIDE - size) * (random.random(2) if random.random() < 0.5 else 0.5)).astype(int)
    scene = image.resize(tuple(size), Image.Resampling.BILINEAR)
    if random.random() < 0.15:
        margins = [*zip(corner[::-1], (SIDE - size - corner)[::-1], strict=True), (0, 0)]
        return Image.fromarray(np.pad(np.asarray(scene), margins, "edge"))
    cells = round(8 * 28 ** random.random())
    period = random.choice([1, 2, 2, 3, 5, cells, cells], 2).repeat([1, 1] if random.random() < 0.4 else [2, 0])
    tile = np.full(3, random.uniform(40, 220, random.choice([1, 3]))) + random.normal(
        0, random.uniform(15, 70), (*period, 1)
    )
    pixels = tile.take(range(cells), 0, mode="wrap").take(range(cells), 1, mode="wrap").clip(0, 255).astype(np.uint8)
    ground = Image.fromarray(pixels).resize(_SIZE, Image.Resampling.NEAREST if random.random() < 0.5 else None)
    ground.paste(scene, tuple(corner.tolist()))
    return ground


_CHANGES = (_unevenly, _unevenly, _shaken, _shaken, _smoothed, _on_a_pattern, _on_a_pattern)
