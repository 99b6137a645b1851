import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image, ImageOps

import howhard
from howhard import HowhardError, select
from howhard.copies.fingerprint import BITS, as_text
from howhard.selection.diversity import CLUSTERED_BITS


@pytest.fixture(scope="module")
def copies(photos, tmp_path_factory):
    """Five photographs, each four times, and their table. A file's name ends in its photograph's."""
    folder = tmp_path_factory.mktemp("copies")
    for path in photos.iterdir():
        image = Image.open(path).convert("RGB")
        forms = {
            "same": image,
            "small": image.reduce(2),
            "mirror": ImageOps.mirror(image),
            "crop": ImageOps.crop(image, 12),
        }
        for name, form in forms.items():
            form.save(folder / f"{name}-{path.stem}.jpg")
    return folder, howhard.score(folder).frame


PHOTOGRAPH = pl.col("image").str.extract(r"-(\w+)(\.jpg)?$").alias("photograph")


def simulated(points, **columns):
    texts = [as_text(code) for code in np.packbits(points > 0, axis=1)]
    scores = np.random.default_rng(0).random(len(points))
    return pl.DataFrame(
        {"image": [f"{n}.jpg" for n in range(len(points))], "score": scores, "fingerprint": texts, **columns}
    )


def scattered(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, BITS))


def straddles(selection):
    return selection.table.select(PHOTOGRAPH, "split").unique().height > 5


@pytest.mark.parametrize("seed", range(3))
def test_splits_keep_copies_together_by_default(copies, seed):
    selection = select(copies[1], splits="60/20/20", seed=seed)
    assert not straddles(selection)
    assert selection.to_dict()["near_copies"] == {
        "checked": 20,
        "unchecked": 0,
        "groups": 5,
        "images_in_groups": 20,
        "largest_group": 4,
    }
    assert straddles(select(copies[1], splits="60/20/20", seed=seed, near_copies=False))


@pytest.mark.parametrize("ending", [".csv", ".jsonl", ".parquet"])
def test_a_saved_table_tells_without_its_images(copies, tmp_path, run, ending):
    shutil.copytree(copies[0], tmp_path / "gone")
    run("score", tmp_path / "gone", "-o", tmp_path / f"s{ending}")
    shutil.rmtree(tmp_path / "gone")
    assert run("select", tmp_path / f"s{ending}", "--distinct", "--json").json["n"] == 5


def test_a_table_with_no_fingerprints_is_told_from_its_images(copies):
    folder, table = copies
    human = table.select(pl.col("image").str.extract(r"(\w+-\w+)\.jpg$"), "score")
    assert not straddles(select(human, splits="60/40", images=folder))
    mixed = table.with_columns(fingerprint=pl.when(pl.int_range(20) % 2 == 0).then("fingerprint"))
    assert select(mixed, distinct=True).n == 5


def test_it_says_when_it_cannot_tell(copies):
    scores = {f"{n}.jpg": float(n) for n in range(10)}
    assert "Near-copies cannot be told" in select(scores, splits="50/50").notes[0]
    for request in ({"distinct": True}, {"diverse": 2}):
        with pytest.raises(HowhardError, match="cannot be told"):
            select(scores, **request)
    partly = pl.concat([copies[1], pl.DataFrame({"image": ["lost.jpg"], "score": [1.0]})], how="diagonal")
    selection = select(partly, distinct=True)
    assert (selection.n, selection.near_copies.unchecked, "lost.jpg" in selection.notes[0]) == (6, 1, True)


@pytest.mark.parametrize(("end", "best"), [("hardest", pl.max("score")), ("easiest", pl.min("score"))])
def test_distinct_takes_each_groups_most_extreme(copies, end, best):
    expected = copies[1].group_by(PHOTOGRAPH).agg(best)["score"].sort(descending=end == "hardest")[:3]
    assert select(copies[1], distinct=True, **{end: 3}).table["score"].to_list() == expected.to_list()


def test_a_plain_selection_warns_of_its_copies(copies):
    assert "only about 5 differ" in select(copies[1], hardest=20).notes[0]


def test_groups_and_copies_are_both_kept_whole():
    points = scattered(40)
    points[0] = points[39]
    table = select(simulated(points, site=np.arange(40) // 4), splits="50/50", group="site").table
    assert table.select("site", "split").n_unique() == 10
    assert table.filter(pl.col("site").is_in([0, 9]))["split"].n_unique() == 1
    with pytest.raises(HowhardError, match="near_copies=False"):
        select(simulated(points[[0, 0, 1, 1]]), splits="80/10/10")
    assert "no split is independent" in select(simulated(points[[0] * 4]), splits="50/50").notes[0]


def test_an_exports_names_join_turned_copies_but_not_unrelated_namesakes():
    photograph, unrelated, change = scattered(3)
    names = [
        f"{folder}/cat_jpg.rf.{digit * 32}.jpg" for folder, digit in (("train", "a"), ("valid", "b"), ("train", "c"))
    ]
    table = simulated(np.array([photograph, photograph + 2.3 * change, unrelated]))
    assert select(table, distinct=True).n == 3
    assert select(table.with_columns(image=pl.Series(names)), distinct=True).images == [names[0], names[2]]


def test_a_table_with_no_copies_splits_as_one_with_no_fingerprints():
    table = simulated(scattered(200))
    assert select(table, splits="80/20").images == select(table, splits="80/20", near_copies=False).images


@pytest.mark.parametrize("seed", range(3))
def test_diverse_covers_subjects_that_a_random_draw_misses(seed):
    subject = np.repeat(np.arange(12), 30)
    noise = np.where(np.arange(BITS) < CLUSTERED_BITS, 1, 5)  # The later bits tell one subject's images apart.
    table = simulated(scattered(12)[subject] + noise * scattered(360, 1), subject=subject)
    chosen = select(table, diverse=12, seed=seed).table
    assert (chosen.height, chosen["image"].n_unique()) == (12, 12)
    assert chosen["subject"].n_unique() >= 10  # A random dozen holds eight.


def test_diverse_takes_no_copies_and_shares_places_among_classes(copies):
    assert (
        select(copies[1], diverse=8).table.select(PHOTOGRAPH).to_series().value_counts()["count"].to_list() == [1] * 5
    )
    table = simulated(scattered(100), label=["rare"] * 10 + ["common"] * 90)
    for amount, rare in ((10, 5), ("10%", 1)):
        assert select(table, diverse=amount, balance=True).table.filter(label="rare").height == rare


def test_the_report_shows_the_parts_the_copies_and_every_row(copies, tmp_path, run):
    copies[1].write_csv(tmp_path / "s.csv")
    assert run("select", tmp_path / "s.csv", "--splits", "60/40", "--report", tmp_path / "r.html").status == 0
    page = (tmp_path / "r.html").read_text()
    assert all(words in page for words in ("20 images in 2 splits", "in 5 groups", "mirror-rocket.jpg"))


def test_embeddings_are_the_models_features_under_the_tables_names(photos, tmp_path, run):
    (tmp_path / "bad.jpg").write_text("no image")
    for name in ("e.npz", "e.parquet", "e.parquet"):
        assert run("embed", tmp_path / "bad.jpg", photos, "-o", tmp_path / name).status == 3
    saved, table = np.load(tmp_path / "e.npz"), howhard.score(photos)
    assert saved["image"].tolist() == table.images == pl.read_parquet(tmp_path / "e.parquet")["image"].to_list()
    assert howhard.load_model().scores_of(saved["embedding"]) == pytest.approx(table.scores, abs=1e-3)
    assert (pl.read_parquet(tmp_path / "e.parquet")["embedding"].to_numpy() == saved["embedding"]).all()
    table.write(tmp_path / "s.parquet")
    assert run("embed", photos, "-o", tmp_path / "s.parquet").status == 2
