"""A model's predictions: one module for each format, and the checks of their reading against the truth."""

from howhard.data.datasets.predictions.reader import read_predictions

__all__ = ["read_predictions"]
