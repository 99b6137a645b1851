"""Fit a model folder, and say honestly how good it is."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec
import polars as pl

from howhard.core.files import StrPath
from howhard.core.outputs import check_output
from howhard.core.progress import Progress
from howhard.core.statistics import Estimate, Floats, mean_squared_error, tau_estimate, tau_gain
from howhard.data.sources.finder import Sources
from howhard.data.sources.names import without_login
from howhard.data.sources.refs import FileRef
from howhard.data.tables.scores import Scores, read_scores, require_order
from howhard.models.folder import MODEL_FOLDER, load_model, save_model
from howhard.models.manifest import Accuracy, DataRecord
from howhard.training.examples import pair_with_scores
from howhard.training.held_out import MIN_FITTED, MIN_HELD_OUT, divide, require_distinct, within_split
from howhard.training.learner import VGG_F_STAND_IN, Learner, choose_learner
from howhard.training.result import Training, verdict_on
from howhard.training.splits import Split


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
    near_copies: bool = True,
    seed: int = 0,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Training:
    """Fit a model to the images' scores, and measure it on held-out images.

    Args:
        images: Anything that `score` takes. At least 20 need a score.
        scores: A score table for those images.
        output: The model folder to write.
        backbones: `fast` (the default), `accurate`, timm or transformers names, or `.onnx` files.
        regressor: `krr` (the default), `ridge` or `svr`.
        preset: `paper`, for the paper's networks, views and ν-SVR.
        vgg_f: VGG-f as an `.onnx` file, in place of that preset's stand-in.
        size: The backbones' input size, if not their own.
        pyramid: Add features of 2×2 and 3×3 crops.
        flip: Add features of the mirror image.
        split: A table of `image,split`, whose `train` rows alone are fitted on. Without one, a quarter is held out
            for the figures, and the model is then fitted again on everything.
        near_copies: Keep near-copies on one side of every split and fold. Without that, they flatter the figures.
        seed: For every random choice.
        device: Where PyTorch backbones run.
        overwrite: Replace a folder that is not an earlier model. An input is never replaced.
        progress: Called as images are done.

    Returns:
        The model and its figures.

    Example:
        >>> result = howhard.train("my-photos", "human.csv", "my-model")  # doctest: +SKIP
        >>> table = howhard.score("photos", model=result.model)  # doctest: +SKIP
    """
    table = read_scores(scores)
    sources = images if isinstance(images, list | tuple) else [images]
    inputs = [*sources, *table.inputs, split, vgg_f, *([backbones] if isinstance(backbones, str) else backbones or ())]
    check_output(output, MODEL_FOLDER, inputs=inputs, overwrite=overwrite)
    paired, join = pair_with_scores(images, table)
    # A dataset or a list may name images anywhere.
    inputs += {os.path.dirname(ref.path) for ref in paired.refs if isinstance(ref, FileRef)}  # noqa: PTH120
    settings = {"preset": preset, "regressor": regressor, "size": size, "pyramid": pyramid, "flip": flip}
    learner = choose_learner(backbones, vgg_f=vgg_f, seed=seed, **settings)  # type: ignore[arg-type]
    paired, named = (paired, None) if split is None else within_split(paired, split, table.by_stem)
    examples = paired.with_features(learner.extractors, device, progress)
    shipped_features = examples.shipped_features(learner.extractors, progress)
    if near_copies:
        examples = examples.with_groups(shipped_features)
    fit_rows, held_rows, notes = divide(examples, learner, named)
    fit, held_out = examples.take(fit_rows), examples.take(held_rows)
    require_order(fit.human, f"the training part of {table.source}", MIN_FITTED)
    require_distinct(fit, "the training images", MIN_FITTED)
    require_order(held_out.human, f"the held-out part of {table.source}", MIN_HELD_OUT)

    name = Path(output).resolve().name if output is not None else "trained"
    model = learner.fit(fit, name)
    predicted, shipped = model.scores_of(held_out.features), load_model("fast").scores_of(shipped_features[held_rows])
    accuracy, tau = measure(predicted, held_out.human, float(fit.human.mean()), _measured_on(len(fit_rows), split))
    gain = tau_gain(predicted, shipped, held_out.human)
    if split is None:
        fit, model = examples, learner.fit(examples, name)
    fitted_on = (
        DataRecord(description=f"Scores from {Path(table.source).name}", images=len(fit.refs)),
        *_inherited(learner),
    )
    description = msgspec.structs.replace(model.description, accuracy=accuracy, fitted_on=fitted_on)
    model = replace(model, description=description, device=device)
    if output is not None:
        save_model(model, output, overwrite=overwrite, inputs=inputs)
    if preset and not vgg_f and not backbones:
        notes.append(f"{VGG_F_STAND_IN} stands in for VGG-f. Give its ONNX file as `vgg_f=` to use the real one.")
    return Training(
        tau=tau,
        mse=accuracy.mse,
        constant_mse=accuracy.constant_mse,
        shipped_tau=tau_estimate(shipped, held_out.human),
        gain=gain,
        verdict=verdict_on(tau, gain),
        fitted_on=len(fit.refs),
        failed=examples.failed,
        join=join,
        notes=(*examples.notes, *notes),
        output=None if output is None else Path(output),
        model=model,
        held_out=pl.DataFrame(
            {"image": held_out.images, "score": held_out.human, "predicted": predicted, "shipped": shipped}
        ),
        made_from={"Images": _name_of(images), "Scores": table.source, "Split": _name_of(split)},
    )


def measure(predicted: Floats, human: Floats, constant: float, measured_on: str) -> tuple[Accuracy, Estimate]:
    tau = tau_estimate(predicted, human)
    value, low, high = (None if math.isnan(x) else round(x, 4) for x in (tau.value, tau.low, tau.high))
    own, plain = mean_squared_error(predicted, human), mean_squared_error(constant, human)
    accuracy = Accuracy(
        measured_on=measured_on, n=tau.n, tau=value, tau_low=low, tau_high=high, mse=own, constant_mse=plain
    )
    return accuracy, tau


def _name_of(source: object) -> str | None:
    return without_login(os.fspath(source)) if isinstance(source, str | os.PathLike) else None


def _measured_on(fitted: int, split: Split | None) -> str:
    afterwards = ", before the final fit on all of them" if split is None else ""
    return f"held-out images, from a fit on {fitted:,} others{afterwards}"


def _inherited(learner: Learner) -> list[DataRecord]:
    shipped = load_model("fast")
    records = list(shipped.description.fitted_on) if learner.starts_from_fast else []
    others = (spec for spec in learner.extractors if spec.revision != shipped.extractors[0].revision)
    records += (
        DataRecord(description=f"The training data of {spec.name}", terms="See its publisher.") for spec in others
    )
    return [msgspec.structs.replace(record, inherited=True) for record in records]
