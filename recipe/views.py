"""Unlimited training data: crops and mosaics of the photographs, each with targets that follow the pixels."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from PIL import Image

from howhard.core.statistics import Floats
from howhard.networks.objects import describe_objects
from recipe.student import GRID, SIDE

_CELL = SIDE // GRID
_CELL_CENTRES = (np.arange(GRID, dtype=np.float32) + 0.5) / GRID
_FILTERS = (
    Image.Resampling.BILINEAR,
    Image.Resampling.BILINEAR,
    Image.Resampling.BOX,
    Image.Resampling.HAMMING,
)
_SIDE_BANDS = np.array([0.12, 0.35])
_MIN_VISIBLE_SHARE = 0.2


@dataclass(frozen=True)
class Scene:
    """A photograph, or a view made from photographs."""

    image: Image.Image
    cells: Floats
    """A large backbone's patch features, reduced: GRID × GRID × channels."""
    presence: Floats
    """Objects × classes."""
    corners: Floats
    """Each object's left, top, right and bottom, as fractions."""

    def objects(self) -> tuple[Floats, Floats]:
        start, end = self.corners[:, :2], self.corners[:, 2:]
        return describe_objects(self.presence, np.hstack([(start + end) / 2, end - start]))

    def summary(self) -> Floats:
        """All that can be known of a view without running a teacher on it."""
        return np.concatenate([*self.objects(), self.cells.mean((0, 1))])

    def object_maps(self) -> Floats:
        """For each cell: the classes that cover it, then nearness to a small, middling or large object's centre."""
        start, end = self.corners[:, :2, None], self.corners[:, 2:, None]
        half = 0.5 / GRID
        inside = (np.minimum(end, _CELL_CENTRES + half) - np.maximum(start, _CELL_CENTRES - half)).clip(0) * GRID
        inside /= inside.max(2, keepdims=True) + 1e-6
        near = np.exp(-0.5 * ((_CELL_CENTRES - (start + end) / 2) / ((end - start) / 6 + half)) ** 2)
        band = np.eye(3)[np.searchsorted(_SIDE_BANDS, np.sqrt((end - start).prod(1)[:, 0]))]
        maps = [
            np.tensordot(profile[:, 1, :, None] * profile[:, 0, None, :], kinds, (0, 0))
            for profile, kinds in ((inside, self.presence > 0), (near, band))
        ]
        return np.concatenate(maps, 2, dtype=np.float32).clip(max=1)


def random_view(
    scenes: list[Scene], first: int, mosaic: bool, random: np.random.Generator
) -> tuple[Scene, dict[int, float]]:
    """A view, and the share of it that each photograph fills."""
    columns, rows = ([0, GRID], [0, GRID])
    if mosaic:
        for cuts in ([columns], [rows], [columns, rows])[random.integers(3)]:
            cuts.insert(1, int(random.integers(5, GRID - 4)))
    image = Image.new("RGB", (SIDE, SIDE))
    cells = np.empty_like(scenes[first].cells)
    presence, corners = [], []
    shares: dict[int, float] = {}
    for left, right in pairwise(columns):
        for top, bottom in pairwise(rows):
            index = int(random.integers(len(scenes))) if shares else first
            tile = _random_crop(scenes[index], right - left, bottom - top, random)
            image.paste(tile.image, (left * _CELL, top * _CELL))
            cells[top:bottom, left:right] = tile.cells
            presence.append(tile.presence)
            corners.append((tile.corners * ([right - left, bottom - top] * 2) + [left, top] * 2) / GRID)
            shares[index] = shares.get(index, 0) + (right - left) * (bottom - top) / GRID**2
    return Scene(image, cells, np.concatenate(presence), np.concatenate(corners)), shares


def _random_crop(scene: Scene, columns: int, rows: int, random: np.random.Generator) -> Scene:
    area = 1 - 0.7 * random.random() ** 1.5
    aspect = np.sqrt(columns / rows * np.exp(random.uniform(-0.35, 0.35)))
    size = np.minimum(np.sqrt(area) * np.array([aspect, 1 / aspect]), 1)
    start = random.random(2) * (1 - size)
    box = np.concatenate([start, np.minimum(start + size, 1)]) * (scene.image.size * 2)
    resample = _FILTERS[random.integers(len(_FILTERS))]
    image = scene.image.resize((columns * _CELL, rows * _CELL), resample, tuple(box))
    across, down = _resampler(start[0], size[0], columns), _resampler(start[1], size[1], rows)
    cells = across @ np.tensordot(down, scene.cells, 1)
    moved = (scene.corners - np.tile(start, 2)) / np.tile(size, 2)
    corners = moved.clip(0, 1)
    visible = (corners[:, 2:] - corners[:, :2]).prod(1) > _MIN_VISIBLE_SHARE * (moved[:, 2:] - moved[:, :2]).prod(1)
    if random.random() < 0.5:
        image, cells = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT), cells[:, ::-1]
        corners = np.abs([1, 0, 1, 0] - corners[:, [2, 1, 0, 3]])
    return Scene(image, cells, scene.presence[visible], corners[visible])


def _resampler(start: float, length: float, count: int) -> Floats:
    """Linear interpolation from GRID cells to `count` cells over part of the axis."""
    step = length / count
    wanted = start + (np.arange(count) + 0.5) * step
    weights = (1 - np.abs(wanted[:, None] - _CELL_CENTRES) / max(step, 1 / GRID)).clip(0)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)
