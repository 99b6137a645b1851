"""Predicted scores for the training images themselves, with no image's own score behind its prediction."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from sklearn.model_selection import KFold

from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.data.sources.finder import Sources
from howhard.data.tables.scores import Scores, ScoreTable
from howhard.models.folder import load_model
from howhard.training.examples import pair_with_scores
from howhard.training.learner import choose_learner


def out_of_fold(
    images: Sources,
    scores: Scores,
    *,
    backbones: Sequence[StrPath] | None = None,
    regressor: str | None = None,
    folds: int = 5,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> ScoreTable:
    """Predict each scored image with a model that was fitted, settings included, on the other folds.

    The default features are `fast`'s, or `accurate`'s public backbones if `fast` learned from these images.
    """
    paired, _ = pair_with_scores(images, scores)
    if not 2 <= folds <= len(paired.refs):
        raise UsageError(f"folds must be from 2 to the number of images, not {folds}.")
    was_seen = load_model("fast").has_seen(paired.images).any()
    recipe = choose_learner(backbones or ["accurate" if was_seen else "fast"], regressor=regressor, seed=seed)
    if was_seen and recipe.starts_from_fast:
        raise HowhardError("The fast network learned from some of these images' scores. Use backbones=['accurate'].")
    examples = paired.with_features(recipe.extractors, device, progress)
    predicted = np.empty(len(examples.refs))
    parts = KFold(folds, shuffle=True, random_state=seed).split(predicted)
    for fit_rows, left_out in track(parts, "Fitting folds", folds, progress):
        predicted[left_out] = recipe.fit(examples.take(fit_rows), "fold").scores_of(examples.features[left_out])
    found = pl.DataFrame({"image": examples.images, "score": predicted})
    frame = pl.DataFrame({"image": paired.images}).join(found, on="image", how="left", maintain_order="left")
    return ScoreTable(frame, "the out-of-fold scores")
