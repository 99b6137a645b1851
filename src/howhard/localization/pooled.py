"""The default bags: windows pooled from one grid of features an image, and boxes around what the SVM responds to.

Learning from proposed windows keeps a class from shrinking to a telling part, or spreading over its surroundings. But
the proposals seldom fit an object as closely as the response does, so the boxes come from that.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy import ndimage

from howhard.core.regression import unit_rows
from howhard.core.statistics import Floats, Indices
from howhard.localization.boxes import WHOLE_IMAGE, overlaps
from howhard.localization.proposals import MAX_PROPOSALS

_STEPS = 48  # Responses are drawn on a raster of this many steps a side.
# Parts of the way from an image's lowest response to its highest.
_MASK_FROM, _MASK_TO, _BOXED_FROM = 0.5, 0.7, 0.65
_OBJECTNESS_POWER = 0.3
_IMAGES_AT_ONCE = 32
_FLAT = 1e-5
_SAME_OBJECT, _VOTERS_OVERLAP, _VOTE_POWER = 0.4, 0.5, 8


@dataclass(frozen=True, eq=False)
class GridBags:
    cells: Floats
    """Images × height × width × dimensions."""
    boxes: Floats
    """Images × windows × (left, top, right, bottom), as fractions. Short bags are padded with the whole image."""
    corners: Indices
    """Images × 4 × windows: where each window's corners lie in a flattened integral image."""
    priors: Floats
    """Images × windows: a power of objectness over the root of the area. Zero for padding."""
    averages: Floats
    """Images × dimensions: the mean of each image's windows, which leans to where the proposals crowd."""

    @classmethod
    def of(cls, cells: Floats, proposals: Iterable[tuple[Floats, Floats]]) -> Self:
        """`proposals` gives each image's boxes and their objectness."""
        boxes = np.tile(WHOLE_IMAGE, (len(cells), MAX_PROPOSALS + 1, 1))
        corners = np.empty((len(cells), 4, MAX_PROPOSALS + 1), np.int16)
        priors = np.zeros(boxes.shape[:2], np.float32)
        priors[:, 0] = 1
        averages = np.empty((len(cells), cells.shape[-1]), np.float32)
        for at, (found, objectness) in enumerate(proposals):
            filled = slice(1, len(found) + 1)
            boxes[at, filled] = found
            priors[at, filled] = (objectness / objectness.max(initial=1e-12)) ** _OBJECTNESS_POWER
            steps = np.rint(boxes[at].T * _STEPS).astype(int)
            left, top = np.minimum(steps[:2], _STEPS - 1)
            right, bottom = np.maximum(steps[2:], (left + 1, top + 1))
            corners[at] = np.array([top, bottom, top, bottom]) * (_STEPS + 1) + [left, right, right, left]
            priors[at] /= np.sqrt((right - left) * (bottom - top))
            averages[at] = _average_window(cells[at], boxes[at, : filled.stop])
        return cls(cells, boxes, corners, priors, averages)

    def starts(self, images: Indices) -> Floats:
        """From whole images, a plain background can be learned as the object."""
        return self.averages[images]

    def pick(self, images: Indices, weights: Floats) -> tuple[Floats, Floats]:
        return np.array([self.candidates(at, weights)[0][0] for at in images]), self.hardest(images, weights)

    def hardest(self, images: Indices, weights: Floats) -> Floats:
        return self.features(images, self.best_windows(images, weights))

    def candidates(self, image: int, weights: Floats) -> tuple[Floats, Floats]:
        """A box around each region that responds, strongest first, and its summed response over the first one's."""
        images = np.array([image])
        response = self._responses(images, weights)
        excess = response[0] - _BOXED_FROM
        regions, count = ndimage.label(excess > 0)
        if not count:
            return WHOLE_IMAGE[None], np.ones(1)
        strengths = np.bincount(regions.ravel(), excess.ravel())[1:]
        corners = np.array([(x.start, y.start, x.stop, y.stop) for y, x in ndimage.find_objects(regions)])
        order = np.argsort(-strengths, kind="stable")
        boxes, voted = corners[order] / _STEPS, _vote(self.boxes[image], self._fits(images, response)[0])
        # The windows know where the edges are, so they have a say if they mean the same object.
        if overlaps(boxes[0], voted) > _SAME_OBJECT:
            boxes[0] = (boxes[0] + voted) / 2
        return boxes, strengths[order] / strengths.max()

    def features(self, images: Indices, windows: Indices) -> Floats:
        """For one window of each image, the mean of the cells that it covers, at unit length."""
        _, height, width, depth = self.cells.shape
        left, top, right, bottom = self.boxes[images, windows].T
        cover = _overlap(top, bottom, height)[:, :, None] * _overlap(left, right, width)[:, None]
        pooled = [shares.ravel() @ self.cells[at].reshape(-1, depth) for at, shares in zip(images, cover, strict=True)]
        return unit_rows(np.array(pooled))

    def backgrounds(self, images: Indices) -> Floats:
        """The mean of each image's outermost cells. As negatives, they keep sky from standing for birds."""
        sums = [self.cells[at, [0, -1]].sum((0, 1)) + self.cells[at][:, [0, -1]].sum((0, 1)) for at in images]
        return unit_rows(np.array(sums))

    def best_windows(self, images: Indices, weights: Floats) -> Indices:
        """The window of each image that best fits the region where a linear classifier responds.

        The window with the highest mean response is always a small, telling part of the object. So the
        response becomes a soft mask, and windows are ranked by their cosine with it, times their objectness.
        """
        chunks = np.split(images, range(_IMAGES_AT_ONCE, len(images), _IMAGES_AT_ONCE))
        return np.concatenate([self._fits(chunk, self._responses(chunk, weights)).argmax(1) for chunk in chunks])

    def _responses(self, images: Indices, weights: Floats) -> Floats:
        """Images × raster, from 0 to 1."""
        _, height, width, depth = self.cells.shape
        response = np.array([self.cells[at].reshape(-1, depth) @ weights for at in images])
        response = _enlarger(height) @ response.reshape(-1, height, width) @ _enlarger(width).T
        response -= response.min((1, 2), keepdims=True)
        return np.asarray(response / np.maximum(response.max((1, 2), keepdims=True), _FLAT))

    def _fits(self, images: Indices, responses: Floats) -> Floats:
        mask = ((responses - _MASK_FROM) / (_MASK_TO - _MASK_FROM)).clip(0, 1)
        running_sum = np.tri(_STEPS + 1, _STEPS, -1, np.float32)
        integrals = running_sum @ mask @ running_sum.T
        sums = np.array([integral.take(self.corners[at]) for at, integral in zip(images, integrals, strict=True)])
        fits: Floats = (sums[:, 0] + sums[:, 1] - sums[:, 2] - sums[:, 3]) * self.priors[images]
        return fits


def _vote(windows: Floats, fits: Floats) -> Floats:
    """The mean of the windows that are like the best one, weighted sharply by their fit."""
    votes = (fits / fits.max()) ** _VOTE_POWER * (overlaps(windows, windows[fits.argmax()]) > _VOTERS_OVERLAP)
    return np.asarray(votes @ windows / votes.sum())


def _average_window(cells: Floats, boxes: Floats) -> Floats:
    left, top, right, bottom = boxes.T
    rows, columns = _overlap(top, bottom, cells.shape[0]), _overlap(left, right, cells.shape[1])
    areas = np.maximum(rows.sum(1) * columns.sum(1), 1e-6)
    return unit_rows(np.tensordot((rows.T / areas) @ columns, cells))


def _overlap(starts: Floats, ends: Floats, cells: int) -> Floats:
    """Intervals × cells: how much of each cell of a row lies in the interval."""
    edges = np.arange(cells, dtype=np.float32)
    shares: Floats = (ends[:, None] * cells - edges).clip(0, 1) - (starts[:, None] * cells - edges).clip(0, 1)
    return shares


@cache
def _enlarger(cells: int) -> Floats:
    """The matrix that interpolates a row of cells onto the raster."""
    centres = (np.arange(_STEPS) + 0.5) * cells / _STEPS - 0.5
    return np.array([np.interp(centres, np.arange(cells), one) for one in np.eye(cells)], np.float32).T
