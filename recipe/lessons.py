"""Batches of views and their targets.

Nobody has timed people on spoiled pictures. The student is taught only an order: the more that is taken away, the
nearer the score moves to the hard end, and a collage is harder than its hardest part.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from sklearn.linear_model import RidgeCV
from torch import Tensor

from howhard.core.statistics import Floats
from recipe.scenes import Scene
from recipe.spoiling import spoil
from recipe.student import GREY
from recipe.views import collage, framed, random_crop, random_layout

_LABELLED_SHARE = 0.4
_KINDS = {"clean": 0.73, "spoiled": 0.15, "framed": 0.06, "collage": 0.06}
_HARD_END = 1.7  # Scores are standardised ranks, so none is higher.
_MILDEST_DAMAGE = 0.12
_LUMA = np.array([0.299, 0.587, 0.114])


class Batch(NamedTuple):
    pixels: Tensor
    cells: Tensor
    objects: Tensor
    summary: Tensor
    score: Tensor
    damage: Tensor
    """From 0 for a photograph as it was, to 1 for one that is past recognition."""


class Lessons:
    """A crop's score is the teacher's, moved by what the crop did to its summary."""

    def __init__(self, labelled: list[Scene], unlabelled: list[Scene]) -> None:
        scenes = labelled + unlabelled
        summaries, scores = np.stack([scene.summary() for scene in scenes]), np.array([s.score for s in scenes])
        self.centre, self.spread = summaries.mean(0), summaries.std(0) + 1e-3
        standard = (summaries - self.centre) / self.spread
        self.slope = RidgeCV(np.logspace(1, 3, 5)).fit(standard, scores).coef_
        self.scenes, self.explained = scenes, standard @ self.slope
        self.labelled = len(labelled)

    def batch(self, size: int, random: Generator) -> Batch:
        rows = []
        for _ in range(size):
            view, summary, damage = self._view(random)
            targets = (view.cells, view.object_maps(), summary, view.score, damage)
            rows.append((np.asarray(_recoloured(view.image, random)), *(np.asarray(t, np.float32) for t in targets)))
        pixels, *columns = (torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True))
        return Batch(pixels.bfloat16().sub_(GREY).permute(0, 3, 1, 2), *columns)

    def _view(self, random: Generator) -> tuple[Scene, Floats, float]:
        kind = random.choice(list(_KINDS), p=list(_KINDS.values()))
        if kind == "collage":
            layout = random_layout(random)
            view = collage([self.scenes[self._pick(random)] for _ in range(np.prod(layout))], layout, random)
            damage = 0.15 * np.log2(np.prod(layout))
            return replace(view, score=view.score + 1.2 * damage), self._summary(view), damage
        view = random_crop(self.scenes[at := self._pick(random)], random)
        summary, strength = self._summary(view), random.random() ** 1.2
        view = replace(view, score=view.score + summary @ self.slope - self.explained[at])
        if kind == "clean":
            return view, summary, 0
        if kind == "framed":
            view = framed(view, 0.88 * 0.04**strength, random)
            summary = self._summary(view)
        else:
            view = replace(view, image=spoil(view.image, strength, random))
        damage = _MILDEST_DAMAGE + (1 - _MILDEST_DAMAGE) * strength
        return replace(view, score=harder(view.score, damage)), summary, damage

    def _pick(self, random: Generator) -> int:
        if random.random() < _LABELLED_SHARE or self.labelled == len(self.scenes):
            return int(random.integers(self.labelled))
        return int(random.integers(self.labelled, len(self.scenes)))

    def _summary(self, view: Scene) -> Floats:
        return np.asarray(((view.summary() - self.centre) / self.spread).clip(-6, 6))


def harder(score: float, damage: float) -> float:
    return float(score + 0.9 * damage**1.3 * max(_HARD_END - score, 0.3))


def _recoloured(image: Image.Image, random: Generator) -> Image.Image:
    """A small change of saturation, tint, contrast and brightness, for some."""
    if random.random() < 0.45:
        return image
    saturation = 0 if random.random() < 0.1 else random.uniform(0.65, 1.35)
    contrast = random.uniform(0.88, 1.2)
    matrix = (saturation * np.eye(3) + (1 - saturation) * _LUMA) * contrast
    tints = random.uniform(0.95, 1.05, (3, 1)) if saturation else 1
    offset = np.full(3, 115 * (1 - contrast) + random.uniform(-12, 12))
    return image.convert("RGB", tuple(np.column_stack([matrix * tints, offset]).flat))
