"""Photographs with all that the student is taught about each: a score, a grid of features, and objects."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image

from howhard.core.regression import principal_axes, unit_rows
from howhard.core.statistics import Floats
from howhard.data.images.decoder import decode
from howhard.data.sources.refs import ImageRef
from howhard.networks.network import CELLS, Arrays
from howhard.networks.objects import describe_objects
from howhard.reproduce.data import PaperData
from howhard.training.examples import Examples
from howhard.training.learner import Learner
from recipe.student import GRID, SIDE
from recipe.teacher import BACKBONES, DINO_WIDTH, features_of, observations

_DENSE_CHANNELS = {CELLS: 64, "encoded": 32}
_PHOTOGRAPHS_FOR_AXES = 300
_MIN_PRESENCE = 0.1
_MAX_LIKENESS_TO_VAL = 0.9  # The cosine of DINOv2's mean features. Copies pass it, and so do a few lookalikes.
# VOC's names for the detector's searched classes, in the same order.
_CLASSES = (
    *("aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow", "diningtable"),
    *("dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
_SIDE_BANDS = np.array([0.12, 0.35])
_CENTRES = (np.arange(GRID, dtype=np.float32) + 0.5) / GRID


@dataclass(frozen=True)
class Scene:
    """A photograph, or a view made from photographs."""

    image: Image.Image
    cells: Floats
    """The teacher's grids, reduced: GRID × GRID × channels."""
    presence: Floats
    """Objects × classes."""
    corners: Floats
    """Each object's left, top, right and bottom, as fractions."""
    score: float = 0

    def objects(self) -> tuple[Floats, Floats]:
        start, end = self.corners[:, :2], self.corners[:, 2:]
        return describe_objects(self.presence, np.hstack([(start + end) / 2, end - start]))

    def summary(self) -> Floats:
        """All that can be known of a view without running the teacher on it."""
        return np.concatenate([*self.objects(), self.cells.mean((0, 1), np.float32)])

    def object_maps(self) -> Floats:
        """For each cell: the classes that cover it, then nearness to a small, middling or large object's centre."""
        start, end = self.corners[:, :2, None], self.corners[:, 2:, None]
        half = 0.5 / GRID
        inside = (np.minimum(end, _CENTRES + half) - np.maximum(start, _CENTRES - half)).clip(0) * GRID
        inside /= inside.max(2, keepdims=True) + 1e-6
        near = np.exp(-0.5 * ((_CENTRES - (start + end) / 2) / ((end - start) / 6 + half)) ** 2)
        band = np.eye(3)[np.searchsorted(_SIDE_BANDS, np.sqrt((end - start).prod(1)[:, 0]))]
        maps = [
            np.tensordot(profile[:, 1, :, None] * profile[:, 0, None, :], kinds, (0, 0))
            for profile, kinds in ((inside, self.presence), (near, band * self.presence.sum(1, keepdims=True)))
        ]
        return np.concatenate(maps, 2, dtype=np.float32).clip(max=1)


def resampler(start: float, length: float, source: int = GRID, count: int = GRID) -> Floats:
    """Linear interpolation from `source` cells to `count` cells over a stretch of the axis. Beyond its ends, zeros."""
    step = length / count
    wanted, centres = start + (np.arange(count) + 0.5) * step, (np.arange(source) + 0.5) / source
    weights = (1 - np.abs(wanted[:, None] - centres) / max(step, 1 / source)).clip(0)
    is_inside = (np.abs(wanted - 0.5) < 0.5)[:, None]
    return np.asarray(weights * is_inside / (weights.sum(1, keepdims=True) + 1e-9), np.float32)


def make_scenes(data: PaperData, others: Sequence[ImageRef], folder: Path) -> tuple[list[Scene], list[Scene]]:
    """`train` with its true boxes, and the `others` with the detector's. Copies of `val` photographs are dropped."""
    learner = Learner(BACKBONES)
    train, val = (data.examples(rows).with_features(BACKBONES, "auto", None) for rows in (data.train, data.val))
    reduce = _reducer(observations(train.refs, folder, None))
    labelled = _with_true_boxes(train, data, map(reduce, observations(train.refs, folder, data.progress)))
    head, val_directions = learner.fit_head(train).regressor, _directions(val.features)
    unlabelled = []
    for ref, seen in zip(others, observations(others, folder, data.progress), strict=True):
        features = features_of(seen)[None]
        if (val_directions @ _directions(features)[0]).max() < _MAX_LIKENESS_TO_VAL:
            unlabelled.append(Scene(_picture(ref), reduce(seen), *_detected(seen), float(head.predict(features)[0])))
    scores = _helped_scores(learner, train, labelled)
    return [replace(scene, score=score) for scene, score in zip(labelled, scores, strict=True)], unlabelled


def _picture(ref: ImageRef) -> Image.Image:
    return decode(ref.load(), SIDE).image


def _directions(features: Floats) -> Floats:
    return unit_rows(features[:, 2 * DINO_WIDTH : 3 * DINO_WIDTH])


def _with_true_boxes(examples: Examples, data: PaperData, grids: Iterable[Floats]) -> list[Scene]:
    objects = data.dataset.objects.partition_by("image", as_dict=True)
    scenes = []
    for ref, cells in zip(examples.refs, grids, strict=True):
        own = objects[ref.id,]
        presence = np.eye(len(_CLASSES), dtype=np.float32)[[_CLASSES.index(label) for label in own["label"]]]
        # People were not asked about objects flagged difficult, but they are still clutter.
        presence *= 1 - 0.5 * own["difficult"].fill_null(False).cast(pl.Float32).to_numpy()[:, None]
        scenes.append(Scene(_picture(ref), cells, presence, own.select("left", "top", "right", "bottom").to_numpy()))
    return scenes


def _detected(seen: Arrays) -> tuple[Floats, Floats]:
    presence = seen["confidence"] ** 2
    kept = presence.sum(1) > _MIN_PRESENCE
    centres, sizes = np.hsplit(seen["boxes"][kept], 2)
    return presence[kept], np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)


def _helped_scores(learner: Learner, examples: Examples, scenes: list[Scene]) -> Floats:
    """`accurate`'s recipe, helped by the true boxes, on the images that it was fitted to."""
    true_objects = [np.stack(block) for block in zip(*(scene.objects() for scene in scenes), strict=True)]
    helped = replace(
        examples,
        features=np.hstack([examples.features, *true_objects]),
        blocks=(*examples.blocks, *(block.shape[1] for block in true_objects)),
    )
    return learner.fit_head(helped).regressor.predict(helped.features)


def _reducer(seen: Iterable[Arrays]) -> Callable[[Arrays], Floats]:
    """Brings both backbones' grids to the student's, with their leading principal components as channels."""
    sample, projections = list(islice(seen, _PHOTOGRAPHS_FOR_AXES)), {}
    for name, channels in _DENSE_CHANNELS.items():
        cells = np.concatenate([each[name].reshape(-1, each[name].shape[-1]) for each in sample], dtype=np.float32)
        axes = principal_axes(cells - cells.mean(0), channels)
        spreads = (cells @ axes).std(0)
        # Half-way to whitening: weak components count for more, but not as much as strong ones.
        projections[name] = cells.mean(0), axes / np.sqrt(spreads * spreads.mean())

    def reduce(observation: Arrays) -> Floats:
        grids = [(observation[name].astype(np.float32) - mean) @ axes for name, (mean, axes) in projections.items()]
        fitted = [resampler(0, 1, g.shape[1]) @ np.tensordot(resampler(0, 1, g.shape[0]), g, 1) for g in grids]
        return np.concatenate(fitted, 2)

    return reduce
