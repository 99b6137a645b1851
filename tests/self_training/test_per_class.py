import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import average_precision_score
from sklearn.svm import LinearSVC

from howhard.core.errors import UsageError
from howhard.self_training.heuristics import COMBINED, HEURISTICS, Images, Schedule, choose, margins
from howhard.self_training.per_class import train_per_class
from howhard.self_training.pools import draw_labelled
from howhard.self_training.ranking import average_precision

MARGIN = np.array([0.5, -3, 0.1, 2, -0.2, 1])
PREDICTED = np.array([3, 1, 6, 2, 4, np.inf])
HUMAN = np.array([6.0, 5, 4, 3, 2, 1])


@pytest.mark.parametrize(
    ("heuristic", "candidates", "taken"),
    [
        ("rand", 3, {0, 1}),
        ("gt-difficulty", 3, {4, 5}),
        ("pr-difficulty", 3, {1, 3}),
        ("hi-confidence", 3, {1, 3}),
        ("lo-confidence", 3, {2, 4}),
        (COMBINED, 3, {0, 4}),
        (COMBINED, 0.5, {0, 4}),
        (COMBINED, 2000, {1, 3}),
        (COMBINED, 1, {2, 4}),
    ],
)
def test_what_each_heuristic_takes(heuristic, candidates, taken):
    pool = Images(np.empty((6, 0)), PREDICTED, HUMAN)
    assert set(choose(heuristic, np.abs(MARGIN), pool, np.arange(6), Schedule(2, 1, candidates))) == taken


@pytest.mark.parametrize("heuristic", list(HEURISTICS)[1:])
@pytest.mark.parametrize("centring", [0, 1])
def test_each_round_is_an_svm_on_the_labels_predicted_so_far(heuristic, centring):
    generator = np.random.default_rng(0)
    features = generator.normal(size=(85, 4))
    known, labels = features[:30], features[:30, 0] > 0.5
    pool = Images(features[30:], generator.random(55), generator.random(55))
    given = Images(known, np.zeros(30), np.zeros(30))
    course = train_per_class(heuristic, given, labels[:, None], pool, Schedule(10, 6, 20), centring)
    models, taken_in = course.models[:, 0], course.taken_in[:, 0]
    assert np.bincount(taken_in).tolist() == [0, 10, 10, 10, 10, 10, 5]
    for number in range(1, 7):
        added = pool.features[taken_in == number]
        known, labels = np.vstack([known, added]), np.append(labels, margins(added, models[number - 1]) > 0)
        exact = LinearSVC(dual=False).fit(known, labels)
        sides = [exact.decision_function(known[:30][labels[:30] == side]).mean() for side in (True, False)]
        bias = exact.intercept_ - centring * np.mean(sides)
        assert models[number] == pytest.approx(np.append(exact.coef_, bias), abs=0.1)


@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), min_size=1, max_size=30))
def test_average_precision_is_scikit_learns_even_with_ties(rows):
    labels, values = map(np.array, zip((True, 0), *rows, strict=True))
    assert average_precision(labels, values) == pytest.approx(average_precision_score(labels, values))


@given(st.integers(0, 1000))
def test_a_draw_has_two_of_every_class_where_there_are_two(seed):
    generator = np.random.default_rng(seed)
    labels = generator.random((200, 5)) < [0.01, 0.02, 0.05, 0.5, 0.99]
    kept = draw_labelled(labels, 14, generator)
    assert kept.sum() == 14
    for side in (labels, ~labels):
        assert (side[kept].sum(0) >= np.minimum(2, side.sum(0))).all()


def test_a_draw_too_small_for_the_classes_is_refused():
    with pytest.raises(UsageError, match="too few"):
        draw_labelled(np.tile(np.eye(3, dtype=bool), (4, 1)), 5, np.random.default_rng(0))
