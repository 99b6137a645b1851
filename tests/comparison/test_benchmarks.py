"""The comparison benchmarks still run, on small inputs."""

from dataclasses import replace

import polars as pl

import howhard
from benchmarks import label_errors, many_classes


def test_the_queue_finds_the_errors_planted_against_a_perfect_model(small_data):
    truth = howhard.read_dataset(small_data)
    found = howhard.read_predictions(replace(truth, objects=truth.objects.with_columns(confidence=0.9)), truth)
    methods = {"queue": label_errors.by_queue, "sort": label_errors.by_confidence}
    rows = {row[0]: row[2:4] for row in label_errors.contest(truth, found, methods, seeds=1).rows}
    assert rows["swapped alone"] == rows["dropped alone"] == ["100%", "100%"]
    assert rows["added alone"][0] == "100%" != rows["added alone"][1]


def test_a_class_for_each_image(tmp_path):
    many_classes.write_inputs(tmp_path, 300, detections=3)
    right = (pl.read_csv(tmp_path / "truth.csv")["label"] == pl.read_csv(tmp_path / "model.csv")["label"]).mean()
    (model,) = howhard.slice_metrics(*(tmp_path / f"{name}.csv" for name in ("truth", "scores", "model"))).models
    assert (model.overall.value, len(model.classes)) == (right, 300)
