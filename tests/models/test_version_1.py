"""Files written at format version 1, from simulated colours. They are never regenerated."""

from pathlib import Path

import pytest
from PIL import Image

import howhard

STORED = Path(__file__).with_name("version_1")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_stored_model_still_gives_its_stored_table(ending):
    images = [Image.new("RGB", (32, 32), "red"), Image.new("RGB", (32, 32), "teal"), b"junk"]
    stored, fresh = howhard.read_scores(STORED / f"scores.{ending}"), howhard.score(images, model=STORED / "model")
    assert len(stored) == len(fresh)
    for column in ("image", "score", "low", "high", "status", "model"):
        assert stored.frame[column].to_list() == pytest.approx(fresh.frame[column].to_list(), abs=0.02)
