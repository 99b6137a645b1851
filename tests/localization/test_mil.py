import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask

from howhard.localization.boxes import WHOLE_IMAGE, overlaps, spread_out
from howhard.localization.corloc import Truth
from howhard.localization.mil import ORDERS, Lessons, joining_iterations, learn_class
from howhard.localization.pooled import GridBags
from howhard.localization.warped import WindowBags

OBJECT, BESIDE = [0.25, 0.5, 0.75, 1], [0, 0, 0.375, 0.375]


def random_boxes(generator, count):
    return np.sort(generator.random((count, 2, 2)), 1).reshape(-1, 4)


def windows_picked(features, has_class, joins, **settings):
    """Each window's box is its own number."""
    boxes = np.broadcast_to(np.arange(features.shape[1])[:, None], (*features.shape[:2], 4))
    bags = WindowBags(boxes, features, np.zeros(features.shape[:2]))
    lessons = Lessons(**{"iterations": 1, "cost": 4, **settings})
    return learn_class(bags, has_class, np.array(joins), lessons, [0]).boxes[..., 0].tolist()


def bags_of(cells, boxes):
    return GridBags.of(cells.astype(np.float32), [(np.reshape(boxes, (-1, 4)), np.ones(len(boxes)))] * len(cells))


@given(st.integers(0, 1000))
def test_a_windows_features_are_the_mean_of_its_pixels(seed):
    generator = np.random.default_rng(seed)
    cells = generator.normal(size=(1, 4, 5, 3))
    (left, right), (top, bottom) = (np.sort(generator.choice(41, 2, replace=False)) for _ in range(2))
    mean = cells[0].repeat(10, 0).repeat(8, 1)[top:bottom, left:right].mean((0, 1))
    bags = bags_of(cells, [np.array([left, top, right, bottom]) / 40])
    assert bags.features(np.array([0]), np.array([1]))[0] == pytest.approx(mean / np.linalg.norm(mean), abs=1e-4)


def test_each_region_gets_a_box_and_a_telling_part_does_not_stand_for_the_whole():
    cells = np.zeros((1, 8, 8, 1), np.float32)
    cells[0, 4:, 2:6], cells[0, 4, 2], cells[0, :3, :3] = 1, 1.05, 0.9
    boxes, strengths = bags_of(cells, []).candidates(0, np.ones(1))
    assert boxes == pytest.approx(np.array([OBJECT, BESIDE]), abs=0.05)
    assert strengths[0] == 1 > strengths[1] > 0
    part = [0.25, 0.5, 0.375, 0.625]
    assert bags_of(cells, [part, BESIDE, OBJECT]).best_windows(np.array([0]), np.ones(1)) == [3]


def test_an_even_response_gives_the_whole_image():
    boxes, features = bags_of(np.ones((2, 4, 5, 3)), [BESIDE]).pick(np.arange(2), np.ones(3))
    assert (boxes == WHOLE_IMAGE).all()
    assert np.isfinite(features).all()


def test_objectness_decides_between_windows_that_look_alike():
    bags = WindowBags(np.array([[WHOLE_IMAGE, BESIDE, OBJECT]]), np.array([[[0], [1], [0.9]]]), np.array([[0, 0.5, 1]]))
    assert bags.pick(np.array([0]), np.ones(1))[0].tolist() == [OBJECT]
    assert bags.hardest(np.array([0]), np.ones(1)) == 1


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
    # Image 0 teaches the first feature, and the others teach the second, which wins if all are learned from.
    features = np.zeros((5, 3, 2))
    features[:4, 1, 0], features[:4, 2, 1], features[0, 0, 0], features[1:4, 0, 1] = 2, 2, 1, 1
    has_class = np.arange(5) < 4
    assert windows_picked(features, has_class, [0, 0, 0, 0]) == [[2, 2, 2, 2]]
    assert windows_picked(features, has_class, [0, 1, 1, 1]) == [[1, 1, 1, 1]]
    # Late images join with the first SVM's picks, unless they were left as they started.
    assert windows_picked(features, has_class, [0, 1, 1, 1], iterations=2)[1] == [1, 1, 1, 1]
    assert windows_picked(features, has_class, [0, 1, 1, 1], iterations=2, relocalize="joined")[1] == [2, 2, 2, 2]


def test_folds_keep_an_svm_from_picking_what_it_memorised():
    # Each whole image has a feature of its own, and a trace of the one that the objects share.
    features = np.zeros((5, 2, 5))
    features[:4, 0, :4], features[:4, 0, 4], features[:4, 1, 4] = np.eye(4), 0.1, 0.5
    has_class = np.arange(5) < 4
    assert windows_picked(features, has_class, [0] * 4) == [[0] * 4]
    assert windows_picked(features, has_class, [0] * 4, folds=2) == [[1] * 4]


def test_overlaps_agree_with_pycocotools():
    first, second = (random_boxes(np.random.default_rng(seed), 20) for seed in (0, 1))
    sized = [np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]) for boxes in (first, second)]
    assert overlaps(first[:, None], second) == pytest.approx(mask.iou(*sized, [0] * 20))


@given(st.integers(0, 1000))
def test_a_box_is_thinned_out_only_if_an_earlier_kept_one_overlaps_it(seed):
    boxes = random_boxes(np.random.default_rng(seed), 30)
    kept = spread_out(boxes, 30, 0.3)
    assert kept.tolist() == [at for at in range(30) if (overlaps(boxes[kept[kept < at]], boxes[at]) < 0.3).all()]


@given(st.integers(0, 1000))
def test_boxes_are_matched_only_with_the_true_ones_of_their_label(seed):
    generator = np.random.default_rng(seed)
    true, ours = random_boxes(generator, 9), random_boxes(generator, 7)
    true_rows, rows = np.sort(generator.integers(5, size=9)), generator.integers(5, size=7)
    of_ours, of_true = Truth(np.arange(5), np.zeros(5, int), true, true_rows, np.ones(9, bool)).match(rows, ours)
    pairs = overlaps(ours[:, None], true) * (rows[:, None] == true_rows)
    assert of_ours == pytest.approx(np.where(np.isin(rows, true_rows), pairs.max(1), np.nan), nan_ok=True)
    assert of_true == pytest.approx(pairs.max(0))


def test_corloc_weighs_classes_equally_and_skips_uncounted_labels():
    images, numbers = np.array([0, 1, 2, 3, 0, 4]), np.array([0, 0, 0, 0, 1, 1])
    truth = Truth(images, numbers, np.tile(WHOLE_IMAGE, (6, 1)), np.arange(6), np.arange(6) < 5)
    hits = truth.hits(np.array([[0, 0, 1, height] for height in (0.5, 0.49, 0.1, 0.2, 0.9, 0)]))
    assert [truth.of_class(hits, number) for number in range(3)] == [25, 100, None]
    assert (truth.share(hits).value, truth.share(hits).n) == (62.5, 4)
