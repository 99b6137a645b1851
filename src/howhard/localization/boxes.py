"""Boxes are left, top, right and bottom, as fractions of the image."""

import numpy as np

from howhard.core.statistics import Floats, Indices

WHOLE_IMAGE = np.array([0, 0, 1, 1], np.float32)


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union. The last axis holds the corners, and the others broadcast."""

    def area(low: Floats, high: Floats) -> Floats:
        return np.asarray((high[..., 0] - low[..., 0]).clip(0) * (high[..., 1] - low[..., 1]).clip(0))

    shared = area(np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:]))
    union = area(first[..., :2], first[..., 2:]) + area(second[..., :2], second[..., 2:]) - shared
    return shared / np.maximum(union, 1e-12)


def spread_out(boxes: Floats, count: int, max_overlap: float) -> Indices:
    """The first `count` boxes that do not overlap an earlier one of them by `max_overlap`."""
    free, kept = np.ones(len(boxes), bool), list[int]()
    while len(kept) < count and free.any():
        kept.append(int(free.argmax()))
        free &= overlaps(boxes, boxes[kept[-1]]) < max_overlap
        free[kept[-1]] = False
    return np.array(kept, int)
