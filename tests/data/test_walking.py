import os
from collections import Counter
from pathlib import Path

import pytest

from howhard import HowhardError
from howhard.core.atomic import atomic_folder
from howhard.data.sources.finder import find_images
from howhard.data.walking import ending, files_in, files_under, folders_in


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_images_are_found_once_and_named_as_find_names_them():
    images = ["A.JPG", "b.Jpeg", "x.jpg", "x.png", "猫, [1] é.jpg", "a/0001.jpg", "b/0001.jpg"]
    touch(*images, "._A.JPG", ".DS_Store", "__MACOSX/x.jpg", "notes.txt", "x-0123456789ab.heat.jpg")
    skipped = Counter()
    assert [ref.id for ref in find_images(".", skipped)] == [f"./{name}".replace("/", os.sep) for name in images]
    assert skipped.total() == 5


def test_links_are_followed_loops_stop_and_dangling_links_are_reported():
    touch("elsewhere/a.jpg", "photos/b.jpg")
    for name, target in {"linked": "../elsewhere", "loop": ".", "gone.jpg": "nowhere", "gone": "nowhere"}.items():
        Path("photos", name).symlink_to(target)
    skipped = Counter()
    refs = list(find_images("photos", skipped))
    assert [Path(ref.id).name for ref in refs] == ["b.jpg", "gone.jpg", "a.jpg"]
    assert skipped == {"link loop": 1, "dangling link": 1}
    with pytest.raises(HowhardError, match="link's target"):
        refs[1].load()


def test_a_folder_with_no_images_lists_the_endings_seen():
    touch("raw/a.CR2", "raw/b.cr2", "raw/c.txt")
    with pytest.raises(HowhardError, match=r"No images in raw.*\.cr2 \(2\), \.txt \(1\)"):
        list(find_images("raw"))


def test_hidden_thumbnail_and_recycle_folders_are_skipped_unless_named():
    touch("photos/a.jpg", "photos/.thumbnails/a.jpg", "photos/.trashed-1700000000-b.jpg", "photos/#recycle/c.jpg")
    skipped = Counter()
    assert [Path(ref.id) for ref in find_images("photos", skipped)] == [Path("photos/a.jpg")]
    assert skipped == {"hidden folder": 2, "hidden file": 1}
    assert len(list(find_images(["photos/.thumbnails", "photos/.trashed-1700000000-b.jpg"]))) == 2


def test_unfinished_output_is_never_taken_for_input():
    touch("a.jpg")
    with atomic_folder("chosen") as scratch:
        touch(scratch / "a.jpg")
        assert files_under(Path()) == ["a.jpg"]
        assert [ref.id for ref in find_images(["a.jpg", scratch, scratch / "a.jpg"])] == ["a.jpg"]


def test_datasets_see_the_files_that_scoring_sees():
    touch("set/JPEGImages/b/1.jpg", "set/JPEGImages/c.jpg", "set/SegmentationClass/c.png", "set/$RECYCLE.BIN/d.jpg")
    touch("set/a.TXT", "set/.b.txt")
    found = files_under(Path("set"))
    assert found == ["JPEGImages/b/1.jpg", "JPEGImages/c.jpg"]
    assert {Path(ref.id) for ref in find_images("set")} == {Path("set", name) for name in found}
    assert files_in(Path("set"), ending(".txt")) == [Path("set/a.TXT")]
    assert [folder.name for folder in folders_in(Path("set"))] == ["JPEGImages", "SegmentationClass"]
    assert files_under(Path("absent")) == []
