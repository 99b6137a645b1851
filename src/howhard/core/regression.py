"""Fit ridge regression, kernel ridge regression or ν-SVR, and keep only a compact function."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from howhard.core.errors import require_choice
from howhard.core.statistics import Floats, Indices, kendall_tau

METHODS = ("ridge", "krr", "svr")
KERNELS = ("linear", "rbf")
MAX_EXACT_ROWS = 6000
"""Above this, settings are chosen on a sample of this size, and no kernel matrix of all rows is made."""

NU = 0.5
_FOLDS = 5
_PENALTIES = (0.001, 0.01, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0)  # Ridge's α, or 1 / C.
_MAX_SVR_EFFORT = 20_000  # Rows × C. Beyond it, libsvm takes minutes.
_DEFAULT_PENALTY = {"ridge": 1.0, "krr": 1.0, "svr": 10.0}
_MAX_DEVIATIONS = 5
_RBF_COMPONENTS, _RBF_LANDMARKS, _RBF_GAMMA, _RBF_WEIGHT = 64, 256, 0.5, 1.0


@dataclass(frozen=True, eq=False)
class Regressor:
    """A linear function of the features, plus RBF bumps at a few landmarks. Every field is an array."""

    centre: Floats
    limit: Floats
    """Features are clipped to this distance from `centre`, so that one odd value cannot swamp the rest."""
    scale: Floats
    unit_length: Floats
    """1 if each row is first scaled to length 1, else 0."""
    weights: Floats
    bias: Floats
    projection: Floats
    landmarks: Floats
    heights: Floats

    @classmethod
    def linear(cls, weights: Floats, bias: float = 0) -> "Regressor":
        ones, empty = np.ones(len(weights), np.float32), np.zeros((len(weights), 0), np.float32)
        return cls(0 * ones, np.inf * ones, ones, np.zeros(1), weights, np.array([bias]), empty, empty[:0], ones[:0])

    def predict(self, features: Floats) -> Floats:
        standard = self.standardise(features)
        result = standard @ self.weights + self.bias
        return np.asarray(result + self.bumps(standard) @ self.heights if len(self.heights) else result)

    def gradient(self, row: Floats) -> Floats:
        """The direction in which one row's features raise the prediction."""
        standard = self.standardise(row[None])
        pull = (self.bumps(standard)[0] * self.heights) @ (self.landmarks - standard @ self.projection)
        return np.asarray((self.weights + 2 * self.projection @ pull) * self.scale)

    def standardise(self, features: Floats) -> Floats:
        rows = unit_rows(features) if self.unit_length[0] else np.array(features, np.float32)
        rows -= self.centre
        np.clip(rows, -self.limit, self.limit, out=rows)
        rows *= self.scale
        return rows

    def bumps(self, standard: Floats) -> Floats:
        return _rbf(standard @ self.projection, self.landmarks)


@dataclass(frozen=True)
class Fit:
    regressor: Regressor
    penalty: float
    checked_rows: Indices
    """The rows that cross-validation used: all of them, or a sample."""
    checked_predictions: Floats
    """For each of those, the prediction of a fit that left it out. Empty without `cross_validate`."""


def fit_regressor(
    features: Floats,
    targets: Floats,
    *,
    method: str = "krr",
    kernel: str = "rbf",
    tune: bool = True,
    cross_validate: bool = False,
    unit_length: bool = False,
    blocks: Sequence[int] | None = None,
    seed: int = 0,
) -> Fit:
    """Fit on standardised features, or with `unit_length` on L2-normalised rows as the paper does.

    `tune` picks the penalty with the best cross-validated τ; otherwise α is 1 and C is 0.1.
    `blocks` gives the widths of groups of columns, so that a small group is not drowned by a large one.
    """
    require_choice("regressor", method, METHODS)
    require_choice("kernel", kernel, KERNELS)
    regressor = _scaling(features, unit_length, blocks or [features.shape[1]])
    design = regressor.standardise(features)
    width, mean = design.shape[1], float(np.mean(targets))
    sample = np.sort(np.random.default_rng(seed).permutation(len(design))[:MAX_EXACT_ROWS])
    whitening, bump_means = np.zeros((0, 0), np.float32), np.zeros(0, np.float32)
    if kernel == "rbf" and method != "ridge" and design.any():
        regressor, whitening = _with_landmarks(regressor, design[sample], seed)
        bumps = regressor.bumps(design)
        bump_means = bumps.mean(0)
        design = np.hstack([design, (bumps - bump_means) @ whitening])
    centred = np.asarray(targets, np.float64) - mean
    exact = len(sample) == len(design)
    sampled = design if exact else design[sample]
    gram = (sampled @ sampled.T).astype(np.float64) if exact or tune or cross_validate else np.zeros((0, 0))
    checked: Floats
    penalty, checked = _DEFAULT_PENALTY[method], np.zeros(0)
    if tune or cross_validate:
        weakest = len(sample) / _MAX_SVR_EFFORT if method == "svr" else 0
        penalties = [each for each in _PENALTIES if each >= weakest] if tune else [penalty]
        penalty, checked = _best_penalty(gram, centred[sample], method, penalties, seed)
    weights: Floats
    if exact:
        dual, bias = _solve_dual(gram, centred, method, penalty)
        weights = dual.astype(np.float32) @ design
    else:
        weights, bias = _solve_primal(design, centred, method, penalty, seed)
    heights = whitening @ weights[width:]
    bias += mean - float(bump_means @ heights)
    fitted = replace(regressor, weights=weights[:width], heights=heights, bias=np.array([bias]))
    return Fit(fitted, penalty, sample, checked + mean)


def unit_rows(features: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features))
    return np.asarray(features / np.maximum(lengths, 1e-12)[:, None], np.float32)


def _rbf(points: Floats, landmarks: Floats) -> Floats:
    distances = (points**2).sum(1)[:, None] + (landmarks**2).sum(1) - 2 * points @ landmarks.T
    return np.asarray(np.exp(-distances))


def _scaling(features: Floats, unit_length: bool, blocks: Sequence[int]) -> Regressor:
    plain = Regressor.linear(np.zeros(features.shape[1], np.float32))
    if unit_length:
        return replace(plain, centre=unit_rows(features).mean(0), unit_length=np.ones(1))
    widths = np.array(blocks)
    # A wider block says more, but far less than in proportion. A lone value costs little to trust fully.
    shares = np.where(widths > 1, widths, widths.max()) ** 0.25
    column_weight = np.repeat(np.sqrt(shares / shares.sum() / widths), widths)
    centre, spread = features.mean(0, np.float64), features.std(0)
    varies = spread > 1e-5 * np.abs(centre) + 1e-12
    scale = np.where(varies, column_weight / np.where(varies, spread, 1), 0)
    centre, limit, scale = np.array([centre, _MAX_DEVIATIONS * spread, scale], np.float32)
    return replace(plain, centre=centre, limit=limit, scale=scale)


def _with_landmarks(regressor: Regressor, standard: Floats, seed: int) -> tuple[Regressor, Floats]:
    """Nyström's approximation of the RBF kernel, at cluster centres in the leading principal components."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils.extmath import randomized_svd

    projection = randomized_svd(standard, min(_RBF_COMPONENTS, *standard.shape), random_state=seed)[2].T
    projection *= np.sqrt(_RBF_GAMMA / (standard @ projection).var(0).sum())
    clusters = KMeans(max(1, min(_RBF_LANDMARKS, len(standard) // 8)), n_init=1, max_iter=20, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Repeated rows do no harm.
        landmarks = clusters.fit(standard @ projection).cluster_centers_
    values, vectors = np.linalg.eigh(_rbf(landmarks.astype(np.float64), landmarks.astype(np.float64)))
    whitening = vectors[:, values > 1e-4] * _RBF_WEIGHT / np.sqrt(values[values > 1e-4])
    return replace(regressor, projection=projection, landmarks=landmarks), whitening.astype(np.float32)


def _best_penalty(
    gram: Floats, targets: Floats, method: str, penalties: Sequence[float], seed: int
) -> tuple[float, Floats]:
    from sklearn.model_selection import KFold

    predictions = np.empty((len(penalties), len(targets)))
    for fit, left_out in KFold(min(_FOLDS, len(targets)), shuffle=True, random_state=seed).split(targets):
        within, across = gram[np.ix_(fit, fit)], gram[np.ix_(left_out, fit)]
        for at, penalty in enumerate(penalties):
            dual, bias = _solve_dual(within, targets[fit], method, penalty)
            predictions[at, left_out] = across @ dual + bias
    best = int(np.argmax(np.nan_to_num([kendall_tau(row, targets) for row in predictions])))
    return penalties[best], predictions[best]


def _solve_dual(gram: Floats, targets: Floats, method: str, penalty: float) -> tuple[Floats, float]:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.svm import NuSVR

    if method != "svr":
        return KernelRidge(penalty, kernel="precomputed").fit(gram, targets).dual_coef_, 0.0
    machine = NuSVR(nu=NU, C=1 / penalty, kernel="precomputed").fit(gram, targets)
    dual = np.zeros(len(targets))
    dual[machine.support_] = machine.dual_coef_[0]
    return dual, float(machine.intercept_[0])


def _solve_primal(design: Floats, targets: Floats, method: str, penalty: float, seed: int) -> tuple[Floats, float]:
    from sklearn.linear_model import Ridge, SGDRegressor

    values = targets.astype(np.float32)
    model = Ridge(penalty if method != "svr" else 1.0, fit_intercept=False, copy_X=False).fit(design, values)
    if method != "svr":
        return model.coef_, 0.0
    # ν is the share of rows outside the tube, so the ridge fit's errors say how wide the tube is.
    tube = float(np.quantile(np.abs(model.predict(design) - values), 1 - NU))
    machine = SGDRegressor(
        "epsilon_insensitive",
        epsilon=tube,
        alpha=penalty / len(design),
        eta0=0.1 * float(values.std()) or 0.1,
        average=True,
        max_iter=15,
        tol=None,
        random_state=seed,
    ).fit(design, values, coef_init=model.coef_)
    return machine.coef_, float(machine.intercept_[0])
