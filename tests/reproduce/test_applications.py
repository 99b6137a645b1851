import numpy as np
import polars as pl
import pytest

import howhard
from howhard.reproduce import localization, sampler, self_training
from howhard.reproduce.data import PaperData


@pytest.fixture(scope="module")
def paper_data(scenes):
    """Scores for all the scenes, but the two kinds disagree."""
    data = PaperData(scenes.root)
    vars(data).update(
        dataset=howhard.read_dataset(scenes.coco),
        train=np.arange(16),
        val=np.arange(16, 24),
        scores=howhard.read_scores({name: -score for name, score in scenes.scores.items()}),
        out_of_fold=howhard.read_scores(scenes.scores),
    )
    return data


def test_the_localization_tables_hold_what_localize_gives(paper_data, monkeypatch):
    monkeypatch.setattr(localization, "REPEATS", 1)
    tables = {table.name: table for table in localization.tables(paper_data)}
    found = howhard.localize(paper_data.dataset, paper_data.out_of_fold, preset="paper", order="easy-to-hard")
    last = dict(zip(tables["localization-paper"].columns, tables["localization-paper"].rows[8], strict=True))
    assert last["easy-to-hard"] == f"{found.corloc.orders['easy-to-hard'].by_iteration[-1]:.1f}"
    assert tables["localization-paper-gains"].rows[-1][1:3] == ["+4.6", "+8.4"]
    assert [row[:2] for row in tables["localization-classes"].rows] == [["cat", "4"], ["cup", "4"]]


def test_costly_variants_run_on_a_sample(paper_data, monkeypatch):
    monkeypatch.setattr(localization, "VARIANTS", {"folds": {"folds": 2}})
    monkeypatch.setattr(localization, "COSTLY_VARIANTS", {"few windows": {"windows": 4}})
    monkeypatch.setattr(localization, "SAMPLE_FOR_A_CLASS", 3)
    (table,) = localization.variants(paper_data)
    assert [row[:2] for row in table.rows] == [["folds", "8"], ["few windows", "6"]]


def test_the_self_training_tables_have_every_heuristic_and_pool(paper_data, monkeypatch):
    for name, value in {"FEW": 4, "MANY": 6, "SMALL_POOLS": (3,), "REPEATS": 2}.items():
        monkeypatch.setattr(self_training, name, value)
    default, orders, paper = (
        getattr(self_training, f"{name}_table")(paper_data) for name in ("default", "order", "paper")
    )
    assert [row[1:3] for row in default.rows] == [["4", "12"]] * 2 + [["6", "10"]] * 2
    assert [len(row) for row in orders.rows] == [3] * 4
    assert [row[0] for row in paper.rows] == [
        *("baseline", "RAND", "GTdifficulty", "PRdifficulty", "HIconfidence", "LOconfidence"),
        "LOconfidence + PRdifficulty",
    ]
    assert "on the 8 val photographs" in paper.notes[0]


def test_the_samplers_table_learns_from_right_labels(paper_data, monkeypatch):
    monkeypatch.setattr(sampler, "SEEDS", 1)
    (table,) = sampler.tables(paper_data)
    rows = pl.DataFrame(table.rows, list(table.columns), orient="row")
    assert rows.filter(Labels="Right", Epochs=sampler.LONG)["mAP, shuffled"].to_list() == ["100.0"]
    assert rows["Learner"].n_unique() == 2
