"""Notice images that are unlike those a model learned from."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from howhard.core.dealing import deal_folds
from howhard.core.regression import principal_axes, unit_rows
from howhard.core.statistics import Floats, Indices

_FAMILIAR_SHARE = 0.992
_MAX_COMPONENTS = 96
_BLANK_RANGE = 12
_MIN_GROUND, _MIN_FIGURE, _MIN_FLATNESS = 0.25, 0.03, 0.7
_MIN_CORRELATION = 0.12  # Between neighbouring samples. Noise has none.
# An ordinary photograph of a new subject passes the threshold too, but not by as much as a page of text.
_MARGIN, _SHAPELESS_MARGIN = 1.8, 0.85


@dataclass(frozen=True, eq=False)
class Familiarity:
    """How much of an image's features the training images' principal components fail to explain."""

    centre: Floats
    scale: Floats
    components: Floats
    threshold: Floats
    alarms: Floats | None = None
    """For a model of photographs: rows of weights that end in a bias. A sum above zero is a known kind of stranger."""

    def distance(self, features: Floats) -> Floats:
        standard = (unit_rows(features) - self.centre) * self.scale
        explained = ((standard @ self.components) ** 2).sum(-1)
        return np.asarray((standard**2).sum(-1) - explained)

    def is_unfamiliar(self, image: Image.Image, features: Floats) -> bool:
        """A network takes a blank frame for sky and noise for gravel, so the pixels have a say too."""
        levels = np.asarray(image.resize((32, 32), Image.Resampling.NEAREST).convert("L"))
        if self.alarms is not None and (
            (self.alarms[:, :-1] @ features + self.alarms[:, -1]).max() > 0 or _is_in_flat_colours(levels)
        ):
            return True
        samples = levels.astype(np.float32)
        if np.ptp(samples) <= _BLANK_RANGE:
            return True
        samples -= samples.mean()
        has_shapes = np.vdot(samples[1:], samples[:-1]) > _MIN_CORRELATION * np.vdot(samples, samples)
        if has_shapes and self.alarms is not None:
            return False  # The distance would add little but animals and textures.
        margin = _MARGIN if has_shapes else _SHAPELESS_MARGIN
        return bool(self.distance(features[None])[0] > margin * self.threshold[0])


def _is_in_flat_colours(levels: np.ndarray) -> bool:
    """A network takes a horse's silhouette for a horse. In a photograph, what stands on a plain ground has shades."""
    counts = np.bincount(levels.ravel(), minlength=256)
    if counts[ground := counts.argmax()] < _MIN_GROUND * levels.size:
        return False
    figure = np.sort(counts[np.abs(np.arange(256) - ground) > 2 * _BLANK_RANGE])
    return bool(figure.sum() > _MIN_FIGURE * levels.size and figure[-3:].sum() > _MIN_FLATNESS * figure.sum())


def fit_familiarity(features: Floats, seed: int = 0, groups: Indices | None = None) -> Familiarity:
    """The threshold comes from rows, and `groups` of copies, that the components never saw, as new images will be."""
    order = np.random.default_rng(seed).permutation(len(features))[:10_000]
    is_held_out = deal_folds(order if groups is None else groups[order], 2, seed) == 1
    fit, check = unit_rows(features[order[~is_held_out]]), features[order[is_held_out]]
    centre, spread = fit.mean(0), fit.std(0)
    scale = 1 / (spread + 0.1 * np.median(spread) + 1e-9)
    count = min(_MAX_COMPONENTS, max(1, len(fit) // 8))
    components = principal_axes((fit - centre) * scale, count, seed)
    familiarity = Familiarity(centre, scale, components, np.zeros(1))
    return replace(familiarity, threshold=np.quantile(familiarity.distance(check), [_FAMILIAR_SHARE], method="higher"))
