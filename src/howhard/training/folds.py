"""Predicted scores for the training images themselves, with no image's own score behind its prediction."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from howhard.core.dealing import deal_folds
from howhard.core.errors import HowhardError, UsageError
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.data.sources.finder import Sources
from howhard.data.tables.scores import Scores, ScoreTable
from howhard.models.folder import load_model
from howhard.training.examples import pair_with_scores
from howhard.training.held_out import MIN_FITTED, require_distinct
from howhard.training.learner import choose_learner


def out_of_fold(
    images: Sources,
    scores: Scores,
    *,
    backbones: Sequence[StrPath] | None = None,
    regressor: str | None = None,
    folds: int = 5,
    near_copies: bool = True,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> ScoreTable:
    """Predict each scored image with a model that was fitted, settings included, on the other folds.

    Args:
        images: Anything that `score` takes.
        scores: A score table for those images.
        backbones: As for `train`. By default `fast`, or `accurate` if `fast` learned from these images.
        regressor: `krr` (the default), `ridge` or `svr`.
        folds: How many.
        near_copies: Keep near-copies in one fold.
        seed: For the folds.
        device: Where PyTorch backbones run.
        progress: Called as images and folds are done.

    Returns:
        A score table. An image that cannot be read has no score.

    Example:
        >>> honest = howhard.out_of_fold("my-photos", "human.csv")  # doctest: +SKIP
    """
    paired, _ = pair_with_scores(images, scores)
    if not 2 <= folds <= len(paired.refs):
        raise UsageError(f"`folds=` must be from 2 to the number of images, not {folds}.")
    was_seen = load_model("fast").has_seen(paired.images).any()
    learner = choose_learner(backbones or ["accurate" if was_seen else "fast"], regressor=regressor, seed=seed)
    if was_seen and learner.starts_from_fast:
        raise HowhardError("The fast network learned from some of these images' scores. Use `backbones='accurate'`.")
    examples = paired.with_features(learner.extractors, device, progress)
    if near_copies:
        examples = examples.with_groups(examples.shipped_features(learner.extractors, progress))
        require_distinct(examples, "these images", MIN_FITTED)
    fold_of, predicted = deal_folds(examples.group_numbers, folds, seed), np.empty(len(examples.refs))
    for fold in track(range(count := int(fold_of.max()) + 1), "Fitting folds", count, progress):
        model = learner.fit(examples.take(np.flatnonzero(fold_of != fold)), "fold")
        predicted[fold_of == fold] = model.scores_of(examples.features[fold_of == fold])
    found = pl.DataFrame({"image": examples.images, "score": predicted})
    frame = pl.DataFrame({"image": paired.images}).join(found, on="image", how="left", maintain_order="left")
    return ScoreTable(frame, "the out-of-fold scores", notes=examples.notes)
