"""Fit ridge regression, kernel ridge regression or ν-SVR, and keep only a compact function."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from howhard.core.dealing import deal_folds
from howhard.core.errors import require_choice, require_extra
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
_POWER_ITERATIONS = 5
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
    groups: Indices | None = None,
    seed: int = 0,
) -> Fit:
    """Fit on standardised features, or with `unit_length` on L2-normalised rows as the paper does.

    `tune` picks the penalty with the best cross-validated τ; otherwise α is 1 and C is 0.1.
    `blocks` gives the widths of groups of columns, so that a small group is not drowned by a large one.
    Rows with the same number in `groups`, such as copies of a photograph, stay in one fold.
    """
    require_choice("regressor", method, METHODS)
    require_choice("kernel", kernel, KERNELS)
    if method == "svr":
        require_extra("analyze", "ν-SVR", "sklearn")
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
        folds = deal_folds(sample if groups is None else groups[sample], _FOLDS, seed)
        penalty, checked = _best_penalty(gram, centred[sample], method, penalties, folds)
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
    lengths = np.sqrt(np.einsum("...j,...j->...", features, features))
    return np.asarray(features / np.maximum(lengths, 1e-12)[..., None], np.float32)


def principal_axes(rows: Floats, count: int, seed: int = 0) -> Floats:
    """The leading right singular vectors, as columns. A few power iterations find them far sooner than a full SVD."""
    basis = np.random.default_rng(seed).standard_normal((rows.shape[1], count + 10), np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(rows.T @ np.linalg.qr(rows @ basis).Q).Q
    return np.asarray(basis @ np.linalg.svd(rows @ basis, full_matrices=False).Vh[:count].T)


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
    from scipy.cluster.vq import kmeans2

    projection = principal_axes(standard, _RBF_COMPONENTS, seed)
    projection *= np.sqrt(_RBF_GAMMA / (standard @ projection).var(0).sum())
    points = np.unique((standard @ projection).round(5), axis=0)
    count = max(1, min(_RBF_LANDMARKS, len(points) // 8))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A cluster that empties does no harm.
        landmarks = kmeans2(points, count, iter=20, minit="points", rng=seed)[0]
    values, vectors = np.linalg.eigh(_rbf(landmarks.astype(np.float64), landmarks.astype(np.float64)))
    whitening = vectors[:, values > 1e-4] * _RBF_WEIGHT / np.sqrt(values[values > 1e-4])
    return replace(regressor, projection=projection, landmarks=landmarks), whitening.astype(np.float32)


def _best_penalty(
    gram: Floats, targets: Floats, method: str, penalties: Sequence[float], folds: Indices
) -> tuple[float, Floats]:
    predictions = np.zeros((len(penalties), len(targets)))
    for left_out in (folds == fold for fold in np.unique(folds)):
        if not (fit := ~left_out).any():
            continue
        within, across = gram[np.ix_(fit, fit)], gram[np.ix_(left_out, fit)]
        for at, penalty in enumerate(penalties):
            dual, bias = _solve_dual(within, targets[fit], method, penalty)
            predictions[at, left_out] = across @ dual + bias
    best = int(np.argmax(np.nan_to_num([kendall_tau(row, targets) for row in predictions])))
    return penalties[best], predictions[best]


def _solve_dual(gram: Floats, targets: Floats, method: str, penalty: float) -> tuple[Floats, float]:
    if method != "svr":
        return _solve_damped(gram, targets, penalty), 0.0
    from sklearn.svm import NuSVR

    machine = NuSVR(nu=NU, C=1 / penalty, kernel="precomputed").fit(gram, targets)
    dual = np.zeros(len(targets))
    dual[machine.support_] = machine.dual_coef_[0]
    return dual, float(machine.intercept_[0])


def _solve_primal(design: Floats, targets: Floats, method: str, penalty: float, seed: int) -> tuple[Floats, float]:
    values, damping = targets.astype(np.float32), penalty if method != "svr" else 1.0
    weights: Floats
    if len(design) >= design.shape[1]:
        weights = _solve_damped(design.T @ design, values @ design, damping).astype(np.float32)
    else:
        weights = _solve_damped(design @ design.T, values, damping).astype(np.float32) @ design
    if method != "svr":
        return weights, 0.0
    from sklearn.linear_model import SGDRegressor

    # ν is the share of rows outside the tube, so the ridge fit's errors say how wide the tube is.
    tube = float(np.quantile(np.abs(design @ weights - values), 1 - NU))
    machine = SGDRegressor(
        "epsilon_insensitive",
        epsilon=tube,
        alpha=penalty / len(design),
        eta0=0.1 * float(values.std()) or 0.1,
        average=True,
        max_iter=15,
        tol=None,
        random_state=seed,
    ).fit(design, values, coef_init=weights)
    return machine.coef_, float(machine.intercept_[0])


def _solve_damped(products: Floats, targets: Floats, penalty: float) -> Floats:
    from scipy import linalg

    damped = np.array(products, np.float64)
    damped[np.diag_indices_from(damped)] += penalty
    return np.asarray(linalg.cho_solve(linalg.cho_factor(damped.T, overwrite_a=True), targets))
