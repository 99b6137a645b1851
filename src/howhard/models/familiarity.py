"""Notice images that are unlike those a model learned from."""

from dataclasses import dataclass, replace

import numpy as np

from howhard.metrics import Floats

_FAMILIAR_SHARE = 0.994
_MAX_COMPONENTS = 96


@dataclass(frozen=True, eq=False)
class Familiarity:
    """How much of an image's features the training images' principal components fail to explain."""

    centre: Floats
    scale: Floats
    components: Floats
    threshold: Floats

    def distance(self, features: Floats) -> Floats:
        standard = (features - self.centre) * self.scale
        explained = ((standard @ self.components) ** 2).sum(-1)
        return np.asarray((standard**2).sum(-1) - explained)

    def is_unfamiliar(self, features: Floats) -> bool:
        return bool(self.distance(features) > self.threshold[0])


def fit_familiarity(features: Floats, seed: int = 0) -> Familiarity:
    from sklearn.utils.extmath import randomized_svd

    # The threshold comes from rows that the components never saw, as new images will be.
    order = np.random.default_rng(seed).permutation(len(features))[:10_000]
    fit, check = features[order[::2]], features[order[1::2]]
    centre, spread = fit.mean(0), fit.std(0)
    scale = 1 / (spread + 0.1 * np.median(spread) + 1e-9)
    count = min(_MAX_COMPONENTS, max(1, len(fit) // 8))
    components = randomized_svd((fit - centre) * scale, count, random_state=seed)[2].T
    familiarity = Familiarity(centre, scale, components, np.zeros(1))
    return replace(
        familiarity, threshold=np.quantile(familiarity.distance(check), [_FAMILIAR_SHARE], method="higher")
    )
