import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howhard import CurriculumSampler, HowhardError
from howhard.sampler import PACINGS

pytestmark = pytest.mark.filterwarnings("ignore:CurriculumSampler only ever drew")

SCORES = [float(score) for score in range(100, 0, -1)]


def at_epoch(sampler, epoch):
    sampler.set_epoch(epoch)
    return list(sampler)


@pytest.mark.parametrize(
    ("pacing", "used"),
    [
        ("linear", [20, 40, 60, 80, 100, 100]),
        ("root", [20, 53, 72, 87, 100, 100]),
        ("geometric", [20, 30, 45, 67, 100, 100]),
        ("step", [20, 20, 60, 60, 100, 100]),
    ],
)
def test_each_epoch_draws_evenly_from_the_easiest_share(pacing, used):
    sampler = CurriculumSampler(SCORES, start=0.2, ramp_epochs=4, pacing=pacing)
    for epoch, count in enumerate(used):
        drawn = Counter(at_epoch(sampler, epoch))
        assert set(drawn) == set(range(100 - count, 100))
        assert drawn.total() == len(sampler) == 100
        assert max(drawn.values()) - min(drawn.values()) <= 1


def test_short_unshuffled_epochs_run_from_easy_to_hard():
    sampler = CurriculumSampler([3, 1, 4, 2], start=0.5, ramp_epochs=1, full_epochs=False, shuffle=False)
    assert (at_epoch(sampler, 0), len(sampler)) == ([1, 3], 2)
    assert (at_epoch(sampler, 1), len(sampler)) == ([1, 3, 0, 2], 4)


def test_the_order_depends_on_the_seed_and_the_epoch_alone():
    first, second, other = (CurriculumSampler(SCORES, ramp_epochs=0, seed=seed) for seed in (1, 1, 2))
    at_epoch(first, 0)
    assert at_epoch(first, 3) == at_epoch(second, 3) != at_epoch(other, 3)
    assert at_epoch(first, 3) != at_epoch(first, 4)


def test_ties_do_not_favour_the_start_of_the_dataset():
    assert max(at_epoch(CurriculumSampler([1.0] * 100), 0)) > 50


def test_a_table_is_joined_to_the_datasets_own_order(tmp_path):
    (tmp_path / "scores.csv").write_text("image,score\nb,1\nunused,0\na,3\nc,2\n")
    images = [tmp_path / "a.jpg", "c.jpg", "b.jpg"]
    sampler = CurriculumSampler(tmp_path / "scores.csv", images, ramp_epochs=0, shuffle=False)
    assert list(sampler) == [2, 1, 0]
    assert "unused" in sampler.notes[0]


def test_missing_scores_are_refused_or_come_last():
    with pytest.raises(HowhardError, match=r"1 of 3 images have no score: b\."):
        CurriculumSampler({"a": 2, "c": 1}, "abc")
    sampler = CurriculumSampler({"a": 2, "c": 1}, "abc", missing="last", ramp_epochs=0, shuffle=False)
    assert list(sampler) == [2, 0, 1]


def test_labels_keep_a_rare_hard_class_from_starving():
    labels = [{"rare", "common"}] * 4 + ["common"] * 96
    assert not set(CurriculumSampler(SCORES)) & set(range(4))
    assert set(CurriculumSampler(SCORES, labels=labels)) == {3, *range(76, 100)}
    assert Counter(CurriculumSampler(SCORES, labels=labels, equal_classes=True))[3] == 50


def test_labels_may_be_a_column_for_each_class():
    labels = np.arange(100) // 40
    assert list(CurriculumSampler(SCORES, labels=np.eye(3)[labels])) == list(CurriculumSampler(SCORES, labels=labels))


@given(
    scores=st.lists(st.integers(0, 5), min_size=1, max_size=30),
    replicas=st.integers(1, 7),
    epoch=st.integers(0, 4),
    pacing=st.sampled_from(list(PACINGS)),
    flags=st.fixed_dictionaries(dict.fromkeys(("drop_last", "full_epochs", "equal_classes"), st.booleans())),
)
def test_ranks_get_equal_parts_of_one_order(scores, replicas, epoch, pacing, flags):
    settings = {"ramp_epochs": 3, "pacing": pacing, "labels": np.arange(len(scores)) % 3, **flags}
    whole = at_epoch(CurriculumSampler(scores, **settings), epoch)
    ranks = [CurriculumSampler(scores, num_replicas=replicas, rank=n, **settings) for n in range(replicas)]
    parts = [at_epoch(sampler, epoch) for sampler in ranks]
    dealt = [index for hand in zip(*parts, strict=True) for index in hand]
    assert {len(sampler) for sampler in ranks} == {len(parts[0])}
    assert dealt == (whole * replicas)[: len(dealt)]
    assert (len(whole) - len(dealt)) * (1 if flags["drop_last"] else -1) in range(replicas)


def test_forgetting_set_epoch_warns():
    sampler = CurriculumSampler(SCORES)
    list(sampler)
    with pytest.warns(UserWarning, match="set_epoch was never called"):
        list(sampler)


@pytest.mark.parametrize(
    ("scores", "settings", "message"),
    [
        ([], {}, "at least one item"),
        ({"a": 1}, {}, "pass `images`"),
        ([1, 2], {"images": ["a"]}, "one score for each"),
        ([1], {"start": 0}, "start is a share"),
        ([1], {"pacing": "fast"}, "Unknown pacing"),
        ([1], {"labels": [1, 2]}, "labels for 2 items"),
        ([1], {"equal_classes": True}, "needs labels"),
        ([1], {"num_replicas": 2}, "rank too"),
        ([1], {"num_replicas": 2, "rank": 2}, "rank must be"),
    ],
)
def test_wrong_settings_are_named(scores, settings, message):
    with pytest.raises(ValueError, match=message):
        CurriculumSampler(scores, **settings)


def test_it_drives_a_data_loader_and_takes_tensors():
    import torch

    sampler = CurriculumSampler(torch.tensor(SCORES), labels=torch.arange(100) % 2, start=0.1, ramp_epochs=1)
    loader = torch.utils.data.DataLoader(range(100), batch_size=32, sampler=sampler)
    for epoch, expected in enumerate((range(90, 100), range(100))):
        sampler.set_epoch(epoch)
        assert set(torch.cat(list(loader)).tolist()) == set(expected)
        assert len(loader) == 4


def test_it_finds_its_rank_in_a_process_group_that_starts_later():
    from torch import distributed
    from torch.testing._internal.distributed.fake_pg import FakeStore

    sampler, unsplit = CurriculumSampler(SCORES), CurriculumSampler(SCORES, num_replicas=1)
    whole = at_epoch(sampler, 0)
    distributed.init_process_group("fake", rank=2, world_size=4, store=FakeStore())
    try:
        assert (list(sampler), list(unsplit)) == (whole[2::4], whole)
    finally:
        distributed.destroy_process_group()


@pytest.mark.slow
@pytest.mark.parametrize("ranks", [1, 2])
def test_under_lightning_each_epoch_sees_its_whole_share_once(ranks, tmp_path):
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    command = [sys.executable, Path(__file__).with_name("lightning_run.py"), tmp_path, str(ranks)]
    subprocess.run(command, env=os.environ | loopback, cwd=tmp_path, check=True)

    def epochs(name):
        records = [json.loads((tmp_path / f"{name}-{rank}.json").read_text())["seen"] for rank in range(ranks)]
        return [sorted(item for part in parts for item in part) for parts in zip(*records, strict=True)]

    shares = [list(range(count)) for count in (24, 36, 48)]
    assert epochs("early") == epochs("late")
    assert [(sorted(set(epoch)), len(epoch)) for epoch in epochs("early")] == [(share, 48) for share in shares]
    assert epochs("growing") == shares
    assert json.loads((tmp_path / "growing-0.json").read_text())["validated"] == [0, 1, 2]
    (resumed,) = epochs("resumed")
    assert len(resumed) == 48
    assert len(set(resumed)) >= 48 - 4 * ranks  # Each rank had fetched one batch before it knew the epoch.


def test_three_epochs_with_the_defaults_see_everything():
    assert sorted(at_epoch(CurriculumSampler(SCORES), 2)) == list(range(100))


@pytest.mark.parametrize(("epochs", "warnings"), [(3, ["the easiest 40% of the data"]), (11, []), (0, [])])
def test_a_run_that_ends_before_the_ramp_warns(epochs, warnings, recwarn):
    sampler = CurriculumSampler(SCORES, ramp_epochs=10)
    for epoch in range(epochs):
        at_epoch(sampler, epoch)
    del sampler
    assert len(recwarn) == len(warnings)
    assert all(text in str(warning.message) for text, warning in zip(warnings, recwarn, strict=True))


def test_a_used_sampler_pickles():
    sampler = CurriculumSampler(SCORES)
    assert at_epoch(sampler, 2) == list(pickle.loads(pickle.dumps(sampler)))


def test_it_works_without_pytorch():
    code = "import sys; sys.modules['torch'] = None; import howhard; print(*howhard.CurriculumSampler([2, 1]))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=120).split() == ["1", "1"]
