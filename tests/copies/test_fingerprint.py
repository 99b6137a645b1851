from dataclasses import replace

import msgspec
import numpy as np
import polars as pl
import pytest

import howhard
from benchmarks import near_copies
from howhard.copies.finding import groups_of_features
from howhard.copies.fingerprint import fingerprint_of, read_fingerprints, shipped_projection
from howhard.data.sources.refs import FileRef
from recipe.alterations import ALTERATIONS, Altered
from recipe.fingerprint import fast_features


def test_the_projection_was_fitted_to_the_shipped_network():
    assert shipped_projection().reads(howhard.load_model("fast").extractors[0]), "Run `python -m recipe.fingerprint`."


def test_every_kind_of_copy_joins_its_own_photograph(photos):
    paths = sorted(map(str, photos.iterdir()))
    copies = [Altered(path, path, kind, seed) for path in paths for seed, kind in enumerate(ALTERATIONS)]
    groups = groups_of_features(fast_features([*map(FileRef.at, paths), *copies]))
    assert groups[: len(paths)].tolist() == list(range(len(paths)))
    assert (groups[len(paths) :] == np.repeat(range(len(paths)), len(ALTERATIONS))).mean() >= 0.95


def test_a_tables_text_reads_back_and_anything_else_is_unknown(photos):
    model = howhard.load_model("fast")
    embedding = model.predict((photos / "rocket.jpg").read_bytes()).embedding
    text = howhard.score(photos / "rocket.jpg")[0]["fingerprint"]
    codes, is_known = read_fingerprints(pl.Series([None, text, text[:-1], "v9" + text[2:], text + "\n", "7"]))
    assert is_known.tolist() == [False, True, False, False, False, False]
    assert (codes[1] == shipped_projection().codes(embedding[None])[0]).all()
    assert not read_fingerprints(pl.Series([1, 2]))[1].any()


@pytest.mark.parametrize("place", ["first", "last", "absent"])
def test_any_model_that_holds_the_shipped_network_gives_the_same_fingerprint(photos, place):
    fast = howhard.load_model("fast")
    (shipped,), embedding = fast.extractors, fast.predict((photos / "rocket.jpg").read_bytes()).embedding
    other = msgspec.structs.replace(shipped, revision="another network")
    extractors = {"first": (shipped, other), "last": (other, shipped), "absent": (other, other)}[place]
    features = np.concatenate([embedding if spec is shipped else np.ones(len(embedding), "f4") for spec in extractors])
    expected = None if place == "absent" else fingerprint_of(fast, embedding)
    assert fingerprint_of(replace(fast, extractors=extractors), features) == expected


def test_the_benchmark_finds_copies_of_real_photographs(small_data, capsys):
    near_copies.main([str(small_data)])
    printed = capsys.readouterr().out
    assert float(printed.split("| all | ")[1].split()[2]) >= 90
    assert "joined to another, %: 0.0" in printed
