"""Fit a model folder, and say honestly how good it is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np

from howhard.core.errors import HowhardError
from howhard.core.files import StrPath, require_new_folder
from howhard.core.progress import Progress
from howhard.core.results import BULK, Result
from howhard.core.statistics import Estimate, Floats, Indices, mean_squared_error, tau_estimate, tau_gain
from howhard.data.sources.finder import Sources
from howhard.data.tables.scores import Join, Scores, read_scores, require_order
from howhard.models.folder import load_model, save_model
from howhard.models.manifest import Accuracy, DataRecord
from howhard.models.model import Model
from howhard.training.examples import Examples, pair_with_scores
from howhard.training.learner import VGG_F_STAND_IN, Learner, choose_learner
from howhard.training.splits import Split, split_rows

_MIN_FIT, _MIN_HELD_OUT = 10, 5


@dataclass(frozen=True)
class Training(Result):
    """All figures are from held-out images."""

    tau: Estimate
    mse: float
    constant_mse: float
    """The error of always answering the training scores' mean."""
    shipped_tau: Estimate
    """The shipped `fast` model, on the same images."""
    gain: Estimate
    """This model's τ minus the shipped one's, paired."""
    verdict: str
    fitted_on: int
    failed: int
    join: Join
    notes: tuple[str, ...]
    output: Path | None
    model: Model = field(metadata=BULK, repr=False)


def train(
    images: Sources,
    scores: Scores,
    output: StrPath | None = None,
    *,
    backbones: Sequence[StrPath] | None = None,
    regressor: str | None = None,
    preset: str | None = None,
    vgg_f: StrPath | None = None,
    size: int | None = None,
    pyramid: bool = False,
    flip: bool = False,
    split: Split | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress | None = None,
) -> Training:
    """Fit a model to the images' scores, and write it to the new folder `output`.

    With a `split`, only its `train` rows are fitted on. Without one, a seeded quarter is held out for the
    figures, and the model is then fitted again on everything.
    """
    if output is not None:
        require_new_folder(output)
    table = read_scores(scores)
    paired, join = pair_with_scores(images, table)
    settings = {"preset": preset, "regressor": regressor, "size": size, "pyramid": pyramid, "flip": flip}
    recipe = choose_learner(backbones, vgg_f=vgg_f, seed=seed, **settings)  # type: ignore[arg-type]
    if split is not None:
        paired = _within_split(paired, split)
    examples = paired.with_features(recipe.extractors, device, progress)
    fit_rows, held_rows, notes = _divide(examples, recipe, split)
    fit, held_out = examples.take(fit_rows), examples.take(held_rows)
    require_order(fit.human, f"the training part of {table.source}", _MIN_FIT)
    require_order(held_out.human, f"the held-out part of {table.source}", _MIN_HELD_OUT)

    name = Path(output).resolve().name if output is not None else "trained"
    model = recipe.fit(fit, name)
    predicted, shipped = model.scores_of(held_out.features), _shipped_scores(held_out, progress)
    accuracy, tau = measure(predicted, held_out.human, float(fit.human.mean()), _measured_on(len(fit_rows), split))
    gain = tau_gain(predicted, shipped, held_out.human)
    if split is None:
        fit, model = examples, recipe.fit(examples, name)
    fitted_on = (
        DataRecord(description=f"Scores from {Path(table.source).name}", images=len(fit.refs)),
        *_inherited(recipe),
    )
    description = msgspec.structs.replace(model.description, accuracy=accuracy, fitted_on=fitted_on)
    model = replace(model, description=description, device=device)
    if output is not None:
        save_model(model, output)
    if preset and not vgg_f and not backbones:
        notes += (f"{VGG_F_STAND_IN} stands in for VGG-f. Give --vgg-f FILE.onnx to use the real one.",)
    return Training(
        tau=tau,
        mse=accuracy.mse,
        constant_mse=accuracy.constant_mse,
        shipped_tau=tau_estimate(shipped, held_out.human),
        gain=gain,
        verdict=_verdict(tau, gain),
        fitted_on=len(fit.refs),
        failed=examples.failed,
        join=join,
        notes=examples.notes + notes,
        output=None if output is None else Path(output),
        model=model,
    )


def measure(predicted: Floats, human: Floats, constant: float, measured_on: str) -> tuple[Accuracy, Estimate]:
    tau = tau_estimate(predicted, human)
    value, low, high = (None if math.isnan(x) else round(x, 4) for x in (tau.value, tau.low, tau.high))
    errors = {
        "mse": mean_squared_error(predicted, human),
        "constant_mse": mean_squared_error(constant, human),
    }
    return Accuracy(measured_on=measured_on, n=tau.n, tau=value, tau_low=low, tau_high=high, **errors), tau


def _within_split(examples: Examples, split: Split) -> Examples:
    used = np.union1d(*split_rows(examples.images, split))
    if unused := len(examples.refs) - len(used):
        note = f"The split puts {unused:,} scored images in neither the training nor the held-out part."
        examples = replace(examples, notes=(*examples.notes, note))
    return examples.take(used)


def _divide(examples: Examples, recipe: Learner, split: Split | None) -> tuple[Indices, Indices, tuple[str, ...]]:
    """Rows to fit and to hold out. An image that `fast` learned from cannot judge it, nor a model built on it."""
    fit, held_out = split_rows(examples.images, split, seed=recipe.seed)
    seen = load_model("fast").has_seen(examples.images)
    if not (count := int(seen[held_out].sum())):
        return fit, held_out, ()
    unseen = np.flatnonzero(~seen)
    clean = np.intersect1d(held_out, unseen)
    if split is None:
        clean = np.sort(np.random.default_rng(recipe.seed).permutation(unseen)[: len(held_out)])
    if len(clean) >= _MIN_HELD_OUT:
        note = f"The shipped network learned from {int(seen.sum()):,} of these images, so none of those was held out."
        return (fit if split is not None else np.setdiff1d(np.arange(len(seen)), clean)), clean, (note,)
    if recipe.starts_from_fast:
        raise HowhardError(
            "The shipped network learned from these images' scores, so none can be held out from a model built on it. "
            "Add other images, or use --backbone accurate."
        )
    return (
        fit,
        held_out,
        (f"The shipped model learned from {count:,} of the held-out images, which flatters it.",),
    )


def _shipped_scores(examples: Examples, progress: Progress | None) -> Floats:
    shipped = load_model("fast")
    return shipped.scores_of(examples.with_features(shipped.extractors, "cpu", progress).features)


def _measured_on(fitted: int, split: Split | None) -> str:
    afterwards = ", before the final fit on all of them" if split is None else ""
    return f"held-out images, from a fit on {fitted:,} others{afterwards}"


def _inherited(recipe: Learner) -> list[DataRecord]:
    shipped = load_model("fast")
    records = list(shipped.description.fitted_on) if recipe.starts_from_fast else []
    others = (spec for spec in recipe.extractors if spec.revision != shipped.extractors[0].revision)
    records += (
        DataRecord(description=f"The training data of {spec.name}", terms="See its publisher.") for spec in others
    )
    return [msgspec.structs.replace(record, inherited=True) for record in records]


def _verdict(tau: Estimate, gain: Estimate) -> str:
    if not tau.low > 0:
        return "No better than chance: the interval for τ includes 0. More images, or steadier scores, would help."
    return {
        "better": "Better than the shipped model on these images.",
        "worse": "Worse than the shipped model on these images. Use --model fast instead.",
        "unclear": "No better than the shipped model at ranking these images: the difference is within the noise.",
    }[gain.verdict]
