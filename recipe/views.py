"""Unlimited training data: crops, collages and framed copies of photographs, with targets that follow the pixels."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from numpy.random import Generator
from PIL import Image

from howhard.core.statistics import Floats
from howhard.networks.views import quickly_resized
from recipe.scenes import Scene, resampler
from recipe.spoiling import backdrop
from recipe.student import SIDE

_OTHER_FILTERS = (Image.Resampling.BILINEAR, Image.Resampling.BOX, Image.Resampling.HAMMING)
_MIN_VISIBLE_SHARE = 0.2
_LAYOUTS = ((2, 1), (2, 1), (2, 2), (2, 2), (3, 1), (3, 2), (4, 1), (5, 1), (6, 1), (3, 3))


def random_crop(scene: Scene, random: Generator, size: tuple[int, int] = (SIDE, SIDE)) -> Scene:
    """Most are nearly the whole photograph, which is what the teacher scored."""
    area, aspect = 1 - 0.65 * random.random() ** 2, np.exp(random.uniform(-0.12, 0.12))
    extent = np.minimum(np.sqrt(area) * np.array([aspect, 1 / aspect]), 1)
    start = random.random(2) * (1 - extent)
    image = scene.image.crop(tuple((np.concatenate([start, start + extent]) * (scene.image.size * 2)).round()))
    if random.random() < 0.75:
        image = Image.fromarray(quickly_resized(image, size))
    else:
        image = image.resize(size, _OTHER_FILTERS[random.integers(len(_OTHER_FILTERS))])
    view = _seen_through(scene, image, start, extent)
    return _mirrored(view) if random.random() < 0.5 else view


def framed(view: Scene, share: float, random: Generator) -> Scene:
    """The view takes `share` of the picture, between bars or inside margins."""
    tilt = random.choice([0, 1, random.uniform(0.3, 0.7)], p=[0.3, 0.3, 0.4]) if share > 0.15 else 0.5
    size = np.maximum((share ** np.array([tilt, 1 - tilt]) * SIDE).round().astype(int), 8)
    corner = ((SIDE - size) * (random.random(2) if random.random() < 0.3 else 0.5)).astype(int)
    image = backdrop(view.image, random)
    image.paste(view.image.resize(tuple(size), Image.Resampling.BILINEAR), tuple(corner.tolist()))
    return _seen_through(view, image, -corner / size, SIDE / size)


def random_layout(random: Generator) -> tuple[int, int]:
    columns, rows = _LAYOUTS[random.integers(len(_LAYOUTS))]
    return (columns, rows) if random.random() < 0.6 else (rows, columns)


def collage(scenes: list[Scene], layout: tuple[int, int], random: Generator) -> Scene:
    """It has the score of its hardest part."""
    edges = [
        (np.arange(count + 1) / count * SIDE + np.pad(random.uniform(-8, 8, count - 1), 1)).astype(int).tolist()
        for count in layout
    ]
    image, parts = Image.new("RGB", (SIDE, SIDE)), []
    for scene, ((left, right), (top, bottom)) in zip(scenes, product(*map(pairwise, edges)), strict=True):
        corner, size = np.array([left, top]), np.array([right - left, bottom - top])
        tile = random_crop(scene, random, (right - left, bottom - top))
        image.paste(tile.image, (left, top))
        parts.append(_seen_through(tile, image, -corner / size, SIDE / size))
    return Scene(
        image,
        np.sum([part.cells for part in parts], 0),
        np.concatenate([part.presence for part in parts]),
        np.concatenate([part.corners for part in parts]),
        max(part.score for part in parts),
    )


def _seen_through(scene: Scene, image: Image.Image, start: Floats, extent: Floats) -> Scene:
    """`image` shows a window on the scene, in the scene's fractions. It may reach past the edges."""
    across, down = map(resampler, start, extent)
    moved = (scene.corners - np.tile(start, 2)) / np.tile(extent, 2)
    corners = moved.clip(0, 1)
    visible = (corners[:, 2:] - corners[:, :2]).prod(1) > _MIN_VISIBLE_SHARE * (moved[:, 2:] - moved[:, :2]).prod(1)
    cells = across @ np.tensordot(down, scene.cells, 1)
    return Scene(image, cells, scene.presence[visible], corners[visible], scene.score)


def _mirrored(view: Scene) -> Scene:
    return replace(
        view,
        image=view.image.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
        cells=view.cells[:, ::-1],
        corners=np.abs([1, 0, 1, 0] - view.corners[:, [2, 1, 0, 3]]),
    )
