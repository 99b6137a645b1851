from types import SimpleNamespace

import numpy as np
import pytest

import howhard
from howhard.reproduce import localization, self_training


@pytest.fixture(scope="module")
def paper_data(scenes):
    """Scores for all the scenes, but the two kinds disagree."""
    return SimpleNamespace(
        dataset=howhard.read_dataset(scenes.coco),
        train=np.arange(16),
        val=np.arange(16, 24),
        scores={name: -score for name, score in scenes.scores.items()},
        out_of_fold=scenes.scores,
        device="auto",
        progress=None,
    )


def test_the_localization_tables_hold_what_localize_gives_on_val(paper_data, monkeypatch):
    monkeypatch.setattr(localization, "REPEATS", 1)
    monkeypatch.setattr(localization, "CNN", "timm/resnet18.a1_in1k")
    modern, cnn, classes = localization.tables(paper_data)
    val = paper_data.dataset.take(paper_data.val)
    own = howhard.localize(val, paper_data.out_of_fold, order="easy-to-hard").corloc.orders["easy-to-hard"]
    last = dict(zip(modern.columns, modern.rows[8], strict=True))
    assert (last["easy-to-hard"], last["paper: easy-to-hard"]) == (f"{own.by_iteration[-1]:.1f}", "42.8")
    assert "resnet18" in cnn.title
    assert [row[:2] for row in classes.rows] == [["cat", "4"], ["cup", "4"]]


def test_the_self_training_table_has_every_heuristic_and_both_shortlists(paper_data, monkeypatch):
    monkeypatch.setattr(self_training, "LABELLED_SIZES", (6,))
    monkeypatch.setattr(self_training, "REPEATS", 2)
    (table,) = self_training.tables(paper_data)
    assert [row[0].split(",")[0] for row in table.rows] == [
        *("baseline", "RAND", "GTdifficulty", "PRdifficulty", "HIconfidence", "LOconfidence"),
        *["LOconfidence + PRdifficulty"] * 2,
        *("RAND", "PRdifficulty"),
    ]
    assert "takes the other 10 as the pool" in table.notes[0]
    assert "on the 8 `val` photographs" in table.notes[0]
