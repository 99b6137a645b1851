import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from howhard import HowhardError, select
from howhard.core.errors import UsageError
from howhard.models.model import UNFAMILIAR_NOTE

SCORES = {
    "cat/1.jpg": 1.0,
    "cat/2.jpg": 2.0,
    "cat/3.jpg": 3.0,
    "cat/4.jpg": 4.0,
    "dog/1.jpg": 5.0,
    "dog/2.jpg": 6.0,
}


def table(count, seed=0, **columns):
    scores = np.random.default_rng(seed).lognormal(size=count)
    return pl.DataFrame({"image": [f"{n}.jpg" for n in range(count)], "score": scores, **columns})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"easiest": 2}, [1, 2]),
        ({"hardest": "50%"}, [6, 5, 4]),
        ({"hardest": "1%"}, [6]),
        ({"hardest": 99}, [6, 5, 4, 3, 2, 1]),
        ({"easiest": 4, "balance": True}, [1, 2, 5, 6]),
        ({"easiest": "50%", "balance": True}, [1, 2, 5]),
        ({"hardest": 2, "group": "folder"}, [6, 4]),
    ],
)
def test_extremes(options, expected):
    assert select(SCORES, **options).table["score"].to_list() == expected


def test_a_folder_ends_at_the_last_separator():
    scores = {"a/12:00.jpg": 1.0, "a/13:00.jpg": 2.0, "b.tar::1.jpg": 3.0, "b.tar::2.jpg": 4.0}
    assert select(scores, easiest=2, group="folder").images == ["a/12:00.jpg", "b.tar::1.jpg"]


def test_an_image_counts_for_its_rarest_class(tmp_path):
    (tmp_path / "labels.csv").write_text("image,label\na,person\nb,person\nc,person\nc,kite\n")
    assert select({"a": 1.0, "b": 2.0, "c": 3.0}, easiest=2, balance=True, dataset=tmp_path / "labels.csv").images == [
        "a",
        "c",
    ]


@given(st.lists(st.integers(0, 5), min_size=4, max_size=40), st.integers(1, 4))
def test_buckets_are_an_ordered_even_partition(scores, count):
    scores = {str(n): float(score) for n, score in enumerate(scores)}
    selection = select(scores, buckets=count)
    assert sorted(selection.images) == sorted(scores)
    assert np.ptp([part.n for part in selection.parts]) <= 1
    assert selection.table["score"].is_sorted()
    assert select(scores, stages=count).table["stage"].to_list() == selection.table["bucket"].to_list()


def test_splits_match_in_difficulty_far_better_than_chance():
    rows = table(1000)
    split = select(rows, splits="80/10/10").table.with_columns(pl.col("score").rank() / 1000)
    summary = split.group_by("split", maintain_order=True).agg(pl.len(), pl.col("score").mean())
    assert summary["len"].to_list() == [800, 100, 100]
    # A random tenth would be off by about 0.03.
    assert summary["score"].to_list() == pytest.approx([0.5] * 3, abs=0.002)
    assert (
        select(rows, splits=(8, 1, 1)).images
        == split["image"].to_list()
        != select(rows, splits=(8, 1, 1), seed=1).images
    )


def test_balanced_splits_share_out_each_class():
    rows = table(1000, label=["rare"] * 20 + ["common"] * 980)
    split = select(rows, splits="50/50", balance=True).table
    assert split.filter(label="rare", split="val").height == 10


@pytest.mark.parametrize("groups", [60, 4000])
def test_grouped_splits_keep_sizes_and_difficulty(groups):
    video = np.random.default_rng(1).integers(groups, size=12000)
    rows = table(12000, Video=video).with_columns(score=pl.col("score").log() / 4 + pl.col("Video") / groups)
    selection = select(rows, splits="60/20/20", group="video")
    assert selection.table.select("Video", "split").unique()["Video"].is_unique().all()
    assert [part.n / 12000 for part in selection.parts] == pytest.approx([0.6, 0.2, 0.2], abs=0.02)
    assert np.ptp([part.mean_score for part in selection.parts]) < 0.03


@given(st.lists(st.integers(1, 30), min_size=3, max_size=8), st.integers(0, 9))
def test_no_group_straddles_and_no_split_is_empty(sizes, seed):
    rows = table(sum(sizes), seed, site=np.repeat(np.arange(len(sizes)), sizes))
    pairs = select(rows, splits="80/10/10", group="site", seed=seed).table.select("site", "split").unique()
    assert (pairs.height, pairs["split"].n_unique()) == (len(sizes), 3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"easiest": 1, "hardest": 1},
        {"easiest": 0},
        {"easiest": 0.5},
        {"hardest": "101%"},
        {"buckets": 0},
        {"splits": "80"},
        {"splits": "80/0"},
        {"splits": "a/b"},
        {"easiest": 1, "group": "site"},
    ],
)
def test_wrong_usage(options):
    with pytest.raises(UsageError):
        select(SCORES, **options)


@pytest.mark.parametrize("options", [{"buckets": 7}, {"splits": "80/10/10", "group": "folder"}])
def test_too_few_images_or_groups(options):
    with pytest.raises(HowhardError, match="cannot fill"):
        select(SCORES, **options)


def test_a_warning_against_a_score_is_passed_on():
    rows = table(3, note=[None, UNFAMILIAR_NOTE, "The file holds several frames."])
    (note,) = select(rows, hardest=3).notes
    assert ("1.jpg" in note, "2.jpg" in note, UNFAMILIAR_NOTE in note) == (True, False, True)


def test_a_subset_is_never_ranked_by_another_subsets_scores(tmp_path):
    for name in ("train/cat/001.jpg", "train/dog/002.jpg", "val/cat/001.jpg", "val/dog/003.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        Image.new("RGB", (8, 8)).save(tmp_path / name)
    scores = {"train/cat/001.jpg": 9.0, "train/dog/002.jpg": 8.0, "val/dog/003.jpg": 1.0}
    assert select(scores, hardest=2, dataset=tmp_path, subset="val").images == ["val/dog/003.jpg"]
