import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import near_copies_scale
from howhard.copies import neighbours
from howhard.copies.fingerprint import BITS
from howhard.copies.grouping import LOOK_ALIKES_NOTE, group_codes
from howhard.core.dealing import deal_folds
from howhard.core.errors import HowhardError


def scattered(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, BITS)).astype(np.float32)


def encode(points):
    return np.packbits(points > 0, axis=1)


@given(st.lists(st.integers(1, 25), min_size=4, max_size=12), st.integers(0, 99))
def test_groups_are_the_planted_ones_in_any_order(sizes, seed):
    truth = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(sizes)), sizes))
    groups = group_codes(encode(scattered(len(sizes), seed)[truth] + 0.1 * scattered(len(truth), seed + 1)))
    assert ((groups[:, None] == groups) == (truth[:, None] == truth)).all()
    assert list(dict.fromkeys(groups)) == list(range(len(sizes)))


def test_two_crowds_of_copies_of_one_image_find_each_other():
    image, change = scattered(2)
    crowds = np.repeat([image, image + 0.5 * change], 40, axis=0) + 0.05 * scattered(80, 1)
    groups = group_codes(encode(np.vstack([crowds, scattered(200, 2)])))
    assert np.bincount(groups).tolist() == [80] + [1] * 200


def test_a_slow_pan_is_cut_into_stretches_and_does_not_become_one_group():
    scenery = scattered(640).cumsum(0)
    groups = group_codes(encode(scenery[40:] - scenery[:-40]))  # Each frame shares 39/40 with the next.
    assert np.bincount(groups).max() < 120
    assert (groups[1:] == groups[:-1]).mean() > 0.95


@pytest.mark.parametrize("others", [0, 400])
def test_images_that_look_alike_are_told_apart_but_their_copies_are_not(others):
    alike, notes = scattered(1) + 0.6 * scattered(100, 1), []
    groups = group_codes(encode(np.vstack([alike, alike[:10] + 0.1 * scattered(10, 2), scattered(others, 3)])), notes)
    assert groups.tolist() == [*range(100), *range(10), *range(100, 100 + others)]
    assert notes == [LOOK_ALIKES_NOTE]


def test_a_long_shot_from_a_fixed_camera_is_no_crowd_of_look_alikes():
    passers_by, notes = scattered(106, 1).cumsum(0), []
    frames = scattered(1) + 0.25 * (passers_by[6:] - passers_by[:-6])
    assert not group_codes(encode(np.vstack([frames, scattered(400, 3)])), notes)[:100].any()
    assert not notes


def test_a_few_copies_of_a_single_image_are_one_group():
    assert not group_codes(encode(scattered(1) + 0.3 * scattered(8, 1))).any()


def test_the_index_finds_what_comparing_every_pair_does(monkeypatch, capfd):
    originals = scattered(2000)
    codes = encode(np.vstack([originals, originals[:300] + 0.4 * scattered(300, 1)]))
    exact = group_codes(codes)
    monkeypatch.setattr(neighbours, "MAX_EXACT_PAIRS", 0)
    indexed = group_codes(codes)
    assert exact.tolist() == [*range(2000), *range(300)]
    assert indexed[:2000].tolist() == list(range(2000))
    assert (indexed[2000:] == np.arange(300)).mean() > 0.98
    assert capfd.readouterr() == ("", "")


def test_without_the_index_a_large_table_names_the_extra(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_EXACT_PAIRS", 0)
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(HowhardError, match="needs the 'index' extra"):
        group_codes(encode(scattered(100)))


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_rows_to_compare(count):
    assert group_codes(encode(scattered(count))).tolist() == [0] * count


@given(st.lists(st.integers(0, 30), min_size=1, max_size=80), st.integers(2, 6), st.integers(0, 9))
def test_no_group_straddles_folds_and_no_fold_is_empty(groups, count, seed):
    folds = deal_folds(np.array(groups), count, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == set(range(min(count, len(set(groups)))))


def test_the_benchmark_of_scale_finds_its_copies(small_data, capsys):
    near_copies_scale.main([str(small_data), "--rows", "1000"])
    assert float(capsys.readouterr().out.split()[-2].rstrip("%")) > 80
