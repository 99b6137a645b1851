"""On simulated features: each class is a direction, and an image is the sum of its classes' directions and noise."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from howhard.core.regression import unit_rows
from howhard.self_training.across_classes import _strangers, train_across_classes
from howhard.self_training.heuristics import Images, Schedule, margins
from howhard.self_training.ranking import mean_average_precision

CLASSES = 5


def simulate(numbers, generator, second_class=0.0, noise=0.3):
    labels = np.eye(2 * CLASSES, dtype=bool)[numbers]
    labels[:, :CLASSES] |= generator.random((len(labels), CLASSES)) < second_class / CLASSES
    features = unit_rows(labels @ np.eye(2 * CLASSES, 48) + generator.normal(0, noise, (len(labels), 48)))
    difficulty = labels.sum(1) + generator.random(len(labels))
    return Images(features, difficulty, difficulty), labels[:, :CLASSES]


def learn(pool_classes, labelled=20, seed=0, prior=False, **world):
    generator = np.random.default_rng(seed)
    known, pool, (test, truth) = (
        simulate(numbers, generator, **world)
        for numbers in (np.arange(labelled) % CLASSES, pool_classes, np.arange(500) % CLASSES)
    )
    schedule = Schedule(-(-len(pool_classes) // 5), 5, 1)
    course = train_across_classes("hi-confidence", *known, pool[0], schedule, prior)
    first, last = (mean_average_precision(truth, margins(test.features, course.models[at])) for at in (0, -1))
    return last - first, course.confidence, pool[1]


@pytest.mark.parametrize("second_class", [0, 0.5])
def test_a_pool_pays_with_one_label_or_several(second_class):
    assert learn(np.arange(600) % CLASSES, second_class=second_class)[0] > 5


@pytest.mark.parametrize("pool", [np.arange(5), np.arange(400) % (2 * CLASSES)], ids=["tiny", "half other classes"])
def test_an_awkward_pool_does_no_harm(pool):
    assert np.mean([learn(pool, seed=seed)[0] for seed in range(4)]) > -0.5


@pytest.mark.parametrize("kinds", [CLASSES, 2 * CLASSES])
def test_only_images_of_other_classes_are_taken_for_strangers(kinds):
    generator, numbers = np.random.default_rng(0), np.arange(600) % kinds
    (known, labels), (pool, _) = (simulate(own, generator, noise=0.15) for own in (np.arange(100) % CLASSES, numbers))
    model = train_across_classes("none", known, labels, pool, Schedule(1, 1, 1), False).models[0]
    is_stranger = _strangers(known.features, labels, pool.features, model)
    assert is_stranger[numbers < CLASSES].mean() < 0.05
    assert is_stranger.sum() >= 0.6 * np.sum(numbers >= CLASSES)


def test_a_pool_of_one_class_is_not_shared_out_among_the_rest():
    assert np.mean(learn(np.zeros(200, int))[1].argmax(1) == 0) > 0.9


def test_difficulty_that_tells_the_number_of_classes_improves_the_labels():
    runs = [learn(np.arange(600) % CLASSES, 100, prior=prior, second_class=1) for prior in (False, True)]
    without, with_prior = (np.mean((confidence - truth) ** 2) for _, confidence, truth in runs)
    assert with_prior < without


@settings(max_examples=10)
@given(st.integers(0, 1000), st.integers(CLASSES, 3 * CLASSES))
def test_even_one_image_of_a_class_labels_a_clear_pool(seed, labelled):
    _, confidence, truth = learn(np.arange(20) % CLASSES, labelled, seed, noise=0.05)
    assert (confidence.argmax(1) == truth.argmax(1)).all()
