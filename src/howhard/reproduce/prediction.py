"""Predicting difficulty from pixels: the paper's regressions and its cross-class test, beside our models."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError
from howhard.core.progress import track
from howhard.core.statistics import Floats, Indices, mean_squared_error, tau_estimate, tau_gain
from howhard.models.folder import load_model
from howhard.reproduce import published
from howhard.reproduce.data import PaperData
from howhard.reproduce.table import Cell, PaperTable
from howhard.scoring.api import score
from howhard.training.examples import Examples
from howhard.training.learner import VGG_16, VGG_F_STAND_IN, Learner, choose_learner, paper_spec
from howhard.training.trainer import train

_SEEN_CLASSES = (
    *("bicycle", "bottle", "car", "chair", "diningtable"),
    *("dog", "horse", "motorbike", "person", "tvmonitor"),
)
_VIEW_NAMES = {1: "", 14: " + pyramid", 28: " + pyramid + flip"}
_REGRESSOR_NAMES = {"krr": "KRR", "svr": "ν-SVR"}


def regression(data: PaperData) -> list[PaperTable]:
    # The published split is the one that `fast` was trained by. With any other, some of val is not new to it.
    val = data.val[~load_model("fast").has_seen(data.refs[at].id for at in data.val)]
    human, networks = data.human[val], _PaperNetworks(data, np.concatenate([data.train, val]))
    fit, held_out = np.split(np.arange(len(networks.rows)), [len(data.train)])
    fast = score([data.refs[at] for at in val], progress=data.progress).scores

    def row(title: str, predicted: Floats, tau: float | None = None, error: float | None = None) -> list[Cell]:
        gain = None if predicted is fast else tau_gain(fast, predicted, human)
        return [title, tau, tau_estimate(predicted, human), gain, error, mean_squared_error(predicted, human)]

    settings = track(published.REGRESSIONS, "Fitting", len(published.REGRESSIONS), data.progress)
    rows = [
        row(networks.title(names, views, regressor), networks.predict(names, views, regressor, fit, held_out), *paper)
        for names, views, regressor, *paper in settings
    ]
    rows.append(row("howhard fast", fast))
    rows.append(row("howhard accurate", _predict_accurate(data, data.train, val)))
    rows.append(["a constant", None, None, None, None, mean_squared_error(data.human[data.train].mean(), human)])
    method = (
        f"Every row is fitted on the {len(data.train):,} train photographs and measured on the same {len(val):,} val "
        "ones. The lead is fast's τ minus the row's, with a paired bootstrap interval."
    )
    columns = ("Model", "Paper's τ", "Our τ", "fast's lead", "Paper's MSE", "Our MSE")
    return [PaperTable("regression", "Predicting from pixels", columns, rows, [method, *networks.notes()])]


def cross_class(data: PaperData) -> list[PaperTable]:
    is_seen = pl.col("label").is_in(_SEEN_CLASSES)
    kinds = data.dataset.objects.group_by("image").agg(only_seen=is_seen.all(), only_unseen=~is_seen.any())
    images = data.dataset.images.join(kinds, on="image", how="left", maintain_order="left")
    allowed = np.union1d(data.train, data.val)
    fit, test = (np.intersect1d(images[kind].arg_true(), allowed) for kind in ("only_seen", "only_unseen"))
    networks, (names, views, regressor, *_) = (
        _PaperNetworks(data, np.concatenate([fit, test])),
        published.REGRESSIONS[-1],
    )
    theirs = networks.predict(names, views, regressor, *np.split(np.arange(len(networks.rows)), [len(fit)]))
    ours, human = _predict_accurate(data, fit, test), data.human[test]
    rows = [
        (networks.title(names, views, regressor), published.CROSS_CLASS_TAU, tau_estimate(theirs, human), None),
        ("howhard accurate's recipe", None, tau_estimate(ours, human), tau_gain(ours, theirs, human)),
    ]
    method = (
        f"Fitted on {len(fit):,} train and val photographs that show only {', '.join(_SEEN_CLASSES)}; measured on "
        f"{len(test):,} that show only other classes. The division is ours. The backbones' own pretraining, and so "
        "the detector in accurate, covers all the classes."
    )
    return [PaperTable("cross-class", "Across classes", ("Model", "Paper's τ", "Our τ", "Lead"), rows, [method])]


def trained_model(data: PaperData) -> list[PaperTable]:
    """The paper's recipe as a user runs it: `train` writes a folder, and `score` reads it."""
    fit, val = ([data.refs[at] for at in rows] for rows in (data.train, data.val))
    backbones = [data.vgg_f or VGG_F_STAND_IN, data.vgg_16 or VGG_16]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "paper")
        settings: dict[str, Any] = {"device": data.device, "progress": data.progress}
        training = train(
            [*fit, *val], data.scores, folder, preset="paper", backbones=backbones, split=data.split, **settings
        )
        predicted = score(val, model=folder, **settings).scores
    rows = [
        ("As train reports", training.tau, training.mse),
        (
            "Scoring with its folder",
            tau_estimate(predicted, data.human[data.val]),
            mean_squared_error(predicted, data.human[data.val]),
        ),
    ]
    method = (
        f"{' and '.join(map(str, backbones))}, with the pyramid, the mirror image and ν-SVR, fitted on "
        f"{training.fitted_on:,} train photographs and measured on {len(val):,} val ones."
    )
    return [
        PaperTable("trained-model", "The paper's recipe, trained and saved", ("Figure", "τ", "MSE"), rows, [method])
    ]


class _PaperNetworks:
    """Each network's 28 views are extracted once; rows with fewer views take the first of them."""

    def __init__(self, data: PaperData, rows: Indices) -> None:
        self.rows, self._data = rows, data
        sources = {"VGG-f": data.vgg_f or VGG_F_STAND_IN, "VGG-16": data.vgg_16 or VGG_16}
        self._specs = {name: paper_spec(source) for name, source in sources.items()}
        self._examples = {name: _examples(data, rows, Learner((spec,))) for name, spec in self._specs.items()}

    def predict(self, names: Sequence[str], views: int, regressor: str, fit: Indices, test: Indices) -> Floats:
        def features(rows: Indices) -> Floats:
            matrices = (self._examples[name].features for name in names)
            parts = [matrix[rows, : matrix.shape[1] // 28 * views] for matrix in matrices]
            # Each network counts equally, whatever the size of its activations.
            return np.hstack([part / np.linalg.norm(part, axis=1, keepdims=True) for part in parts])

        examples = Examples([], self._data.human[self.rows[fit]], features(fit))
        return Learner((), regressor, as_in_paper=True).fit_head(examples).regressor.predict(features(test))

    def title(self, names: Sequence[str], views: int, regressor: str) -> str:
        shown = ("VGG-f stand-in" if name == "VGG-f" and not self._data.vgg_f else name for name in names)
        return f"{' and '.join(shown)}{_VIEW_NAMES[views]} + {_REGRESSOR_NAMES[regressor]}"

    def notes(self) -> list[str]:
        notes = [] if self._data.vgg_f else [f"The VGG-f stand-in is {VGG_F_STAND_IN}, a newer network."]
        return notes + ([f"VGG-16 is the file {self._data.vgg_16.name}."] if self._data.vgg_16 else [])


def _examples(data: PaperData, rows: Indices, recipe: Learner) -> Examples:
    examples = data.examples(rows).with_features(recipe.extractors, data.device, data.progress)
    if examples.failed:
        raise HowhardError(f"Every model must be measured on the same photographs. {examples.notes[-1]}")
    return examples


def _predict_accurate(data: PaperData, fit: Indices, test: Indices) -> Floats:
    """The shipped head has seen val, so the recipe is fitted afresh from its public backbones."""
    recipe = choose_learner(["accurate"])
    return recipe.fit(_examples(data, fit, recipe), "accurate").scores_of(_examples(data, test, recipe).features)
