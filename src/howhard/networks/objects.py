"""Summarise the objects in a picture: how many, how large, how central and of which classes."""

from itertools import pairwise

import numpy as np

from howhard.core.statistics import Floats

_AREA_BANDS = (0, 0.005, 0.02, 0.1, 0.3, np.inf)
_BORDER = 0.02


def describe_objects(presence: Floats, boxes: Floats) -> tuple[Floats, Floats]:
    """Statistics of the whole scene, and of each class.

    `presence` is objects × classes, each from 0 to 1. `boxes` holds each object's centre and size, as
    fractions of the picture. Everything is weighted by presence, so no threshold makes a score jump.
    """
    centres, sizes = boxes[:, :2], boxes[:, 2:]
    area = np.clip(sizes.prod(1), 1e-4, 1)
    side, offset = np.sqrt(area), np.hypot(*(centres - 0.5).T)
    at_border = (np.abs(centres - 0.5) + sizes / 2 > 0.5 - _BORDER).any(1)
    weight = presence.sum(1)
    present = presence.max(0, initial=0)
    largest = (presence * side[:, None]).max(0, initial=0)
    # A class is hard to find when even its largest instance is small.
    hidden = present * (1 - np.minimum(largest / (present + 0.01), 1)) ** 2
    in_band = [(low <= area) & (area < high) for low, high in pairwise(_AREA_BANDS)]
    counts = [weight, weight**2, weight**8, weight * at_border, *(weight * band for band in in_band)]
    scene = [
        *np.log1p(np.sum(counts, axis=1)),
        *np.dot([side, np.log(area), offset, at_border, weight], weight) / (weight.sum() + 0.01),
        *(present.sum(), (present**8).sum(), hidden.max(), hidden.sum()),
        *(largest.max(), largest.sum() / (present.sum() + 0.01), np.sqrt(weight @ area)),
        (weight * side * (1 - offset)).max(initial=0),
    ]
    by_class = np.concatenate([present, largest, np.log1p(presence.sum(0))])
    return np.array(scene, np.float32), by_class.astype(np.float32)
