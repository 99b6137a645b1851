import numpy as np
import polars as pl

from howhard import read_dataset


def test_only_classes_that_were_looked_for_are_judged(tree, coco):
    found = pl.DataFrame({"image": ["a.jpg", "a.jpg", "empty.jpg", "empty.jpg"], "label": ["cat", "dog"] * 2})
    assert read_dataset(tree({"x.json": coco}) / "x.json").judged(found)["excused"].to_list() == [False] * 4
    coco["images"][0] |= {"neg_category_ids": [], "not_exhaustive_category_ids": [0]}
    coco["images"][2] |= {"neg_category_ids": [7], "not_exhaustive_category_ids": []}
    dataset = read_dataset(tree({"x.json": coco}) / "x.json")
    assert dataset.judged(found).rows() == [("a.jpg", "cat", True), ("empty.jpg", "dog", False)]
    first = dataset.take(np.array([0]))
    assert (first.absent.rows(), first.incomplete.rows()) == ([], [("a.jpg", "cat")])
