import numpy as np
import pytest
from sklearn.svm import NuSVR

from howhard.core import regression
from howhard.core.regression import fit_regressor
from howhard.core.statistics import kendall_tau


def simulated(rows, shape=lambda x: x[:, 0] - x[:, 1]):
    random = np.random.default_rng(rows)
    features = random.normal(size=(rows, 4)).astype(np.float32)
    return features, shape(features) + 0.1 * random.normal(size=rows)


def test_the_papers_settings_give_libsvms_own_predictions():
    (features, targets), (new, _) = simulated(200), simulated(50)
    ours = fit_regressor(features, targets, method="svr", kernel="linear", tune=False, unit_length=True)
    theirs = NuSVR(nu=0.5, C=0.1, kernel="linear").fit(regression.unit_rows(features), targets)
    assert ours.regressor.predict(new) == pytest.approx(theirs.predict(regression.unit_rows(new)), abs=0.01)


@pytest.mark.parametrize("method", ["krr", "svr"])
def test_the_kernel_learns_a_curve_that_a_line_cannot(method):
    (features, targets), (new, truth) = (simulated(rows, lambda x: np.abs(x[:, 0])) for rows in (500, 200))
    assert kendall_tau(fit_regressor(features, targets, method=method).regressor.predict(new), truth) > 0.55
    assert kendall_tau(fit_regressor(features, targets, method="ridge").regressor.predict(new), truth) < 0.2


@pytest.mark.parametrize("method", regression.METHODS)
def test_the_approximation_for_many_rows_agrees_with_the_exact_fit(method, monkeypatch):
    (features, targets), (new, _) = simulated(600), simulated(100)
    exact = fit_regressor(features, targets, method=method, tune=False).regressor.predict(new)
    monkeypatch.setattr(regression, "MAX_EXACT_ROWS", 200)
    approximate = fit_regressor(features, targets, method=method, tune=False).regressor.predict(new)
    assert np.abs(approximate - exact).mean() < 0.1


def test_cross_validated_predictions_of_noise_are_no_better_than_chance():
    random = np.random.default_rng(0)
    features, targets = random.normal(size=(200, 1000)).astype(np.float32), random.normal(size=200)
    fit = fit_regressor(features, targets)
    assert kendall_tau(fit.regressor.predict(features), targets) > 0.8
    assert kendall_tau(fit.checked_predictions, targets) < 0.12


def test_the_gradient_matches_finite_differences():
    features, targets = simulated(300, lambda x: x[:, 0] * x[:, 1])
    regressor, step = fit_regressor(features, targets).regressor, 0.05 * np.eye(4)
    slopes = (regressor.predict(features[0] + step) - regressor.predict(features[0] - step)) / 0.1
    assert regressor.gradient(features[0]) == pytest.approx(slopes, abs=0.02)
