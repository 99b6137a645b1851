"""The slow ecosystem tests read what Hugging Face's own library writes."""

import json
import random
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

import howhard
from howhard.core.errors import HowhardError
from howhard.data.sources.containers import parquets
from howhard.data.sources.finder import find_images, ref_from_id

STORED = pl.Struct({"bytes": pl.Binary, "path": pl.String})


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, features=None, **columns):
    Path(name).parent.mkdir(exist_ok=True)
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    pl.DataFrame(columns).write_parquet(name, row_group_size=2, metadata=metadata)
    return name


def stored(*pairs):
    return pl.Series([pair and {"path": pair[0], "bytes": pair[1]} for pair in pairs], dtype=STORED)


def read(source, skipped=None):
    return {
        ref.id.partition("::")[2]: getattr(ref, "status", None) or ref.load() for ref in find_images(source, skipped)
    }


def test_rows_score_as_loose_files_do_and_their_ids_reopen(pack, pictures, monkeypatch):
    monkeypatch.setattr(parquets, "_MAX_ROWS_PER_SLICE", 3)
    name = write("set/train[1].parquet", image=stored(*pictures.items()), label=range(5))
    write("set/scores.parquet", image=["a.jpg"], score=[1.0])
    table = howhard.score("set")
    assert table.images == [f"{Path(name)}::{member}" for member in pictures]
    assert table.frame.drop("image").equals(howhard.score(pack(Path("loose"), pictures)).frame.drop("image"))
    assert table.skipped == {"Parquet file without images": 1}
    assert [ref_from_id(image).load() for image in reversed(table.images)] == [*reversed(pictures.values())]


def test_every_row_gets_a_name_of_its_own():
    Path("loose.jpg").write_bytes(b"4")
    rows = [
        ("a/x.jpg", b"1"),
        ("b\\x.jpg", b"2"),
        (None, b"\x89PNG"),
        ("loose.jpg", None),
        None,
        ("s3://b/y.jpg", None),
    ]
    assert read(write("a.parquet", image=stored(*rows))) == {
        "x.jpg": b"1",
        "row-1-x.jpg": b"2",
        "row-2.png": b"\x89PNG",
        "loose.jpg": b"4",
        "row-4.jpg": "missing",
        "y.jpg": "missing",
    }


def test_which_columns_hold_images():
    one = stored((None, b"1"))
    features = {"left": {"_type": "Image"}, "mask": {"_type": "Image"}, "speech": {"_type": "Audio"}}
    features["views"] = [{"_type": "Image"}]
    views = stored((None, b"2"), (None, b"3")).implode()
    write("a.parquet", features, left=one, mask=one, speech=one, views=views, jpg=[b"4"], vector=[b"5"])
    assert read("a.parquet", skipped := Counter()) == {
        "left/row-0.jpg": b"1",
        "views/row-0-0.jpg": b"2",
        "views/row-0-1.jpg": b"3",
        "jpg/row-0.jpg": b"4",
    }
    assert skipped == {"segmentation mask": 1}
    with pytest.raises(HowhardError, match=r"No images in b\.parquet"):
        read(write("b.parquet", text=["a"]))


def test_a_small_file_does_not_unpack_without_end(monkeypatch):
    monkeypatch.setattr("howhard.data.sources.containers.members._FREE_BYTES", 0)
    pl.DataFrame({"image": [bytes(100_000)] * 100}).write_parquet("a.parquet")
    assert list(find_images("a.parquet"))[-1].status == "too_large"
    pl.DataFrame({"image": [bytes(5 << 20)]}).write_parquet("a.parquet")
    monkeypatch.delattr(parquets, "_slice")
    assert read("a.parquet") == {"": "too_large"}


def test_one_at_a_web_address(serve):
    content = Path(write("a.parquet", image=stored(("x.jpg", b"1")))).read_bytes()
    server = serve(lambda request: request.answer(200, content))
    assert (read(f"{server.address}/a.parquet"), len(server.requests)) == ({"x.jpg": b"1"}, 1)


def test_damage_is_a_row():
    path = Path(write("a.parquet", image=stored(*((f"{n}.jpg", b"%d" % n) for n in range(5)))))
    whole, generator = path.read_bytes(), random.Random(0)
    for content in (b"", b"version https://git-lfs", whole[:-20]):
        path.write_bytes(content)
        assert read(path) == {"": "damaged_archive"}
    for position in generator.sample(range(len(whole)), 40):
        path.write_bytes(whole[:position] + generator.randbytes(1) + whole[position + 1 :])
        assert list(find_images([path, b""]))
