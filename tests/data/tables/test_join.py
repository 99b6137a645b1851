import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from PIL import Image

from howhard import HowhardError, read_scores
from howhard.data.tables import content
from howhard.data.tables.join import match_names, matches
from howhard.data.tables.names import Listed


def draw(path, seed, size=(320, 240), **saving):
    """A smooth picture that depends on `seed` alone."""
    colours = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    (path := Path(path)).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(colours).resize(size, Image.Resampling.BICUBIC).save(path, **saving)
    return str(path)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("wanted", "offered", "positions"),
    [
        (["photos/2008_000008.JPG", "x.jpg"], ["2008_000009", "2008_000008"], [1, -1]),
        (["root/a/1.jpg", "root/b/1.jpg"], ["b/1.jpg", "a/1.jpg"], [1, 0]),
        (["C:\\old\\a\\1.jpg", "C:\\old\\b\\1.jpg"], ["./new/b/1.png", "./new/a/1.png"], [1, 0]),
        (["d/x.jpg", "d/x.png"], ["x.png", "x.jpg"], [1, 0]),
        (["a/1.jpg", "b/1.jpg"], ["a/1.jpg", "c/1.jpg"], [0, -1]),
        (["cafe\u0301.jpg"], ["café.jpg"], [0]),
        (["shard.tar::7.jpg"], ["7"], [0]),
        (["img.v1", "img.v2"], ["img.v2.jpg", "img.v1.jpg"], [1, 0]),
        (["b", "a", "b"], ["a.jpg", "b.jpg"], [1, 0, 1]),
        (["at 9\u202fAM.png", "b.jpg "], ["b.jpg", "at 9 AM.png"], [1, 0]),
        (["123"], ["000123"], [-1]),
        (["/old/a/1.jpg", "/old/top.jpg"], ["/new/top.jpg", "/new/a/1.jpg"], [1, 0]),
        (["a/1.jpg", "1.jpg"], ["root/1.jpg", "root/a/1.jpg"], [1, 0]),
        (["photos/a.jpg", "/me/photos/b.jpg"], ["/me/photos/b.jpg", "/me/photos/a.jpg"], [1, 0]),
        (["../photos/a.jpg", "../b.jpg"], ["/me/photos/a.jpg", "/me/b.jpg"], [0, 1]),
        (["photos.zip::a.jpg"], ["photos/a.jpg"], [0]),
        (["https://host/photos/a.jpg?v=2"], ["photos/a.jpg"], [0]),
        (["photos/caf\udce9.jpg"], ["caf\\xe9"], [0]),
    ],
)
def test_names_for_the_same_image_match(wanted, offered, positions):
    assert match_names(wanted, offered).tolist() == positions


@pytest.mark.parametrize("rivals", [["a/1.jpg", "b/1.jpg"], ["1.jpg", "1.png"]])
def test_a_stem_that_could_be_two_images_names_both(rivals):
    for sides in ((["1"], rivals), (rivals, ["1"])):
        with pytest.raises(HowhardError, match=f"'1' could be '{rivals[0]}' or '{rivals[1]}'"):
            match_names(*sides)


def test_a_join_counts_what_is_left_over_on_both_sides():
    join = read_scores({"a": 1, "b": None, "c": 3}).join(["b.jpg", "a.jpg", "z.jpg"])
    np.testing.assert_equal(join.scores, [np.nan, 1, np.nan])
    assert (join.matched, join.images_without_row, join.images_without_score, join.rows_without_image) == (1, 1, 1, 1)
    assert (len(join.notes), join.matched_by) == (4, {"id": 2})


APART = [
    (["monday/frame_01.jpg"], ["tuesday/frame_01.jpg"]),
    (["pets/cats/3.jpg"], ["pets/dogs/3.jpg"]),
    (["set/valid/images/001.jpg"], ["set/train/images/001.jpg"]),
    (["C:\\val2017\\cat\\1.jpg"], ["train2017/cat/1.png"]),
    (["monday.zip::1.jpg"], ["tuesday.zip::1.jpg"]),
]


@pytest.mark.parametrize(("wanted", "offered"), APART)
def test_other_folders_are_other_images_unless_joined_by_stem(wanted, offered):
    found = matches(wanted, offered)
    assert (found.positions.tolist(), "`by_stem=True`" in found.kept_apart) == ([-1], True)
    assert match_names(wanted, offered, by_stem=True).tolist() == [0]


def test_a_folder_that_is_in_both_lists_has_not_moved():
    wanted, offered = ["d/monday/cam/1.jpg", "d/tuesday/cam/2.jpg"], ["/x/monday/cam/1.jpg", "/x/monday/cam/2.jpg"]
    assert match_names(wanted, offered).tolist() == [0, -1]


def test_namesakes_in_other_folders_are_no_rivals():
    assert match_names(["birds/1.jpg"], ["cats/1.jpg", "dogs/1.jpg"]).tolist() == [-1]


def test_a_bare_name_has_the_folders_of_its_file():
    table = read_scores({"train/001.jpg": 1, "val/002.jpg": 2})
    join = table.join(["001.jpg", "002.jpg"], files=["/set/val/001.jpg", "/set/val/002.jpg"])
    assert join.rows.tolist() == [-1, 1]


def test_content_joins_copies_and_parts_other_pictures():
    offered = [draw(f"monday/{n}.jpg", n) for n in range(4)] + [draw("sunday/0.jpg", 9)]
    Path("copy").mkdir()
    wanted = [shutil.copy("monday/0.jpg", "copy"), draw("copy/1.png", 1), draw("copy/2.jpg", 2, (240, 180), quality=90)]
    found = matches([*wanted, draw("copy/3.jpg", 7)], offered)
    assert (found.positions.tolist(), found.ways) == ([0, 1, 2, -1], {"content": 3})


@pytest.mark.parametrize("folders", [("monday/cam", "tuesday/cam"), ("images", "val/images"), (".", "val")])
def test_content_overrules_names_that_agree(folders):
    wanted = [draw(f"{folders[0]}/{n}.jpg", n) for n in (1, 2)]
    assert match_names(wanted, [draw(f"{folders[1]}/1.jpg", 1), draw(f"{folders[1]}/2.jpg", 3)]).tolist() == [0, -1]


def test_a_frame_that_differs_by_one_small_object_is_another_image():
    frame = Image.open(draw("monday/1.png", 1))
    frame.paste("black", (100, 100, 110, 110))
    frame.save(draw("tuesday/1.png", 1))
    assert match_names(["monday/1.png"], ["tuesday/1.png"]).tolist() == [-1]


def test_class_folders_that_were_renamed_join_by_content():
    offered = [draw(f"n{n}/1.jpg", n) for n in range(6)]
    assert match_names([draw(f"class{n}/1.jpg", n) for n in range(6)], offered).tolist() == list(range(6))


def test_names_are_looked_for_beside_their_table(tmp_path):
    draw("project/photos/a.jpg", 1)
    assert match_names([draw("copy/a.jpg", 1)], Listed(["photos/a.jpg"], beside=tmp_path / "project")).tolist() == [0]


def test_a_large_copy_is_sampled_but_a_replaced_file_is_found(monkeypatch):
    compared, compare = [], content._same_picture
    monkeypatch.setattr(content, "_SAMPLE", 5)
    monkeypatch.setattr(content, "_same_picture", lambda names: compared.append(names) or compare(names))
    offered = [draw(f"old/{n}.png", n, (32, 24)) for n in range(40)]
    shutil.copytree("old", "new")
    draw("new/17.png", 99, (40, 30))
    positions = match_names([name.replace("old", "new") for name in offered], offered)
    assert (np.flatnonzero(positions != np.arange(40)).tolist(), len(compared)) == ([17], 6)


PATHS = st.lists(st.sampled_from("abc"), max_size=3).flatmap(
    lambda folders: st.sampled_from(["1.jpg", "2.jpg"]).map(lambda name: "/".join([*folders, name]))
)
TREES = st.lists(PATHS, min_size=1, max_size=8, unique=True)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(TREES)
def test_any_tree_with_a_folder_joins_after_a_move(tree):
    tree = [*tree, "z/0.jpg"]
    positions = match_names([f"/old/{name}" for name in tree], [f"/mnt/new/{name}" for name in tree])
    assert positions.tolist() == list(range(len(tree)))


@settings(max_examples=12, deadline=None, derandomize=True)
@given(TREES, TREES)
def test_no_row_is_given_twice_or_across_nearest_folders(wanted, offered):
    try:
        positions = match_names(wanted, offered)
    except HowhardError as error:
        assume("could be" not in str(error))
        raise
    pairs = [(name.split("/"), offered[at].split("/")) for name, at in zip(wanted, positions, strict=True) if at >= 0]
    assert len(pairs) == len(set(positions) - {-1})
    for ours, theirs in pairs:
        is_top_of_a_move = len(pairs) > 1
        assert ours[-1] == theirs[-1]
        assert min(len(ours), len(theirs)) == 1 or ours[-2] == theirs[-2] or is_top_of_a_move
