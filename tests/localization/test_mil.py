import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from howhard.localization.corloc import Truth, overlaps
from howhard.localization.mil import ORDERS, joining_iterations, learn_class
from howhard.localization.windows import WHOLE_IMAGE, Bags

OBJECT, PART, BESIDE = [0.25, 0.5, 0.75, 1], [0.25, 0.5, 0.375, 0.625], [0, 0, 0.5, 0.5]


def bags_of(cells, boxes):
    return Bags.of(cells.astype(np.float32), [(np.reshape(boxes, (-1, 4)), np.ones(len(boxes)))] * len(cells))


def random_boxes(generator, count):
    return np.sort(generator.random((count, 2, 2)), 1).reshape(-1, 4)


@given(st.integers(0, 1000))
def test_a_windows_features_are_the_mean_of_its_pixels(seed):
    generator = np.random.default_rng(seed)
    cells = generator.normal(size=(1, 4, 5, 3))
    (left, right), (top, bottom) = (np.sort(generator.choice(41, 2, replace=False)) for _ in range(2))
    mean = cells[0].repeat(10, 0).repeat(8, 1)[top:bottom, left:right].mean((0, 1))
    bags = bags_of(cells, [np.array([left, top, right, bottom]) / 40])
    assert bags.features(np.array([0]), np.array([1]))[0] == pytest.approx(mean / np.linalg.norm(mean), abs=1e-4)


def test_the_whole_object_beats_its_most_telling_part():
    cells = np.zeros((1, 8, 8, 1))
    cells[0, 4:, 2:6], cells[0, 4, 2] = 1, 1.2
    assert bags_of(cells, [PART, BESIDE, OBJECT]).best_windows(np.array([0]), np.ones(1)) == [3]


@pytest.mark.parametrize(("spread", "boxes"), [(1, []), (0, [PART])])
def test_no_proposals_or_no_response_gives_the_whole_image(spread, boxes):
    bags = bags_of(np.random.default_rng(0).normal(0, spread, (70, 8, 8, 1)), boxes)
    assert bags.best_windows(np.arange(70), np.ones(1)).tolist() == [WHOLE_IMAGE] * 70


@pytest.mark.parametrize(
    ("order", "difficulty", "joins"),
    [
        ("standard", [3, 1, 2], [0, 0, 0]),
        ("easy-to-hard", [6, 1, 3, 2, np.inf, 4], [6, 0, 3, 0, 6, 3]),
        ("hard-to-easy", [6, 1, 3, 2, 5, 4], [0, 6, 3, 6, 0, 3]),
        ("easy-to-hard", [2, 1], [3, 0]),
    ],
)
def test_batches_join_every_three_iterations(order, difficulty, joins):
    assert joining_iterations(order, np.array(difficulty), 3, 9, np.random.default_rng(0)).tolist() == joins


def test_random_batches_ignore_difficulty():
    first, second = (
        joining_iterations("random", sign * np.arange(30.0), 3, 9, np.random.default_rng(0)) for sign in (1, -1)
    )
    assert first.tolist() == second.tolist() != sorted(first)


@given(st.sampled_from(ORDERS), st.integers(1, 20), st.integers(1, 6), st.integers(0, 6))
def test_some_image_starts_and_every_image_joins(order, images, batches, spare):
    joins = joining_iterations(order, np.zeros(images), batches, batches + spare, np.random.default_rng(0))
    assert joins.min() == 0
    assert joins.max() < batches + spare


def test_only_the_images_that_have_joined_are_learned_from():
    # Two kinds of positive image: each has its own feature on the object, and a trace of the other's beside it.
    cells = np.zeros((6, 8, 8, 3))
    cells[..., 2] = 1
    for at, own in enumerate((0, 0, 1, 1)):
        cells[at, 4:, 2:6, own], cells[at, :4, :4, 1 - own] = 1, 0.1
    bags, has_class = bags_of(cells, [OBJECT, BESIDE]), np.arange(6) < 4
    assert learn_class(bags, has_class, np.zeros(4), 1, [0]).windows.tolist() == [[1, 1, 1, 1]]
    cells[2:4, :4, :4, 0] = 1
    late = learn_class(bags_of(cells, [OBJECT, BESIDE]), has_class, np.array([0, 0, 1, 1]), 1, [0])
    assert late.windows.tolist() == [[1, 1, 2, 2]]


def test_overlaps_agree_with_pycocotools():
    first, second = (random_boxes(np.random.default_rng(seed), 20) for seed in (0, 1))
    sized = [np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]) for boxes in (first, second)]
    assert overlaps(first, second) == pytest.approx(mask.iou(*sized, [0] * 20))


def test_corloc_weighs_classes_equally_and_skips_uncounted_labels():
    ious = np.array([[0.5], [0.49], [0.1], [0.2], [0.9], [0.0]])
    truth = Truth(np.array([0, 1, 2, 3, 0, 4]), np.array([0, 0, 0, 0, 1, 1]), ious, np.arange(6) < 5)
    hits = truth.hits(np.zeros(6, int))
    assert [truth.of_class(hits, number) for number in range(3)] == [25, 100, None]
    assert (truth.corloc(hits).value, truth.corloc(hits).n) == (62.5, 4)
