"""Fit, measure and describe the two shipped models."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import torch
from PIL import Image

from howhard.core.errors import ImageError
from howhard.core.regression import Regressor
from howhard.core.statistics import Floats, Indices
from howhard.data.images.decoder import decode
from howhard.data.sources.refs import ImageRef
from howhard.models.familiarity import fit_familiarity
from howhard.models.manifest import Accuracy, DataRecord, Description
from howhard.models.model import Model, name_digests
from howhard.networks.extractor import Extractor, vectors
from howhard.networks.naming import backbone_spec
from howhard.networks.spec import ExtractorSpec
from howhard.reproduce.data import PaperData
from howhard.training.learner import Learner
from howhard.training.trainer import measure
from recipe.bars import with_rise_for_bars
from recipe.distillation import Schedule, as_input, distil
from recipe.export import export
from recipe.lessons import Lessons
from recipe.rise import fit_rise
from recipe.scenes import make_scenes
from recipe.sources import find_sources
from recipe.strange import fit_alarms
from recipe.student import BACKBONE, SIDE
from recipe.teacher import BACKBONES

_HELD_OUT_EVERY = 25
_CLEAN_SAMPLES, _MIXED_SAMPLES = 128, 64
_PAST_RECOGNITION = 0.75
_STUDENTS_SHARE = 0.2
_SPOILAGE_FROM, _SPOILAGE_TO, _SPOILAGE_WEIGHT = 0.03, 0.5, 2.5
_RISE_FOR_BARS = 0.13
_TERMS = (
    "The scores are by Ionescu, Alexe, Leordeanu, Popescu, Papadopoulos and Ferrari (CVPR 2016), measured on 736 "
    "crowd workers and published under the GNU GPL 3 or later. The photographs and boxes are from the PASCAL VOC "
    "challenge (Everingham, Van Gool, Williams, Winn and Zisserman); the photographs come from Flickr and keep "
    "their owners' terms. They are everyday scenes, and most show people. No score or photograph is in this folder."
)
_PRETRAINING = {
    "facebook/dinov2-small": "LVD-142M",
    "facebook/detr-resnet-50": "ImageNet and COCO 2017",
    BACKBONE: "ImageNet",
}
_CAVEAT = (
    "`val` was read more than once while the model was made, and these weights have not been measured on photographs "
    "that no choice was made on. Version 0.1.0's other weights were, on 1,479 of the test split: τ was {}, against "
    "0.397 for the paper's VGG-16 recipe."
)
_FIRST_RELEASE = {"fast": "0.450 (0.458 on `val`)", "accurate": "0.482 (0.486 on `val`)"}
_ASSUMPTION = (
    "A picture that is blurred, dark, faint, noisy, compressed, small, framed or part of a collage scores as harder "
    "than the original. That order is an assumption: nobody was timed on such pictures, so the size of the rise means "
    "nothing."
)


def build_fast(data: PaperData, more: Path, schedule: Schedule, work: Path) -> Model:
    """No score or pixel of `val` is learned from, by the teacher either. `work` lets a stopped run carry on."""
    photographs = find_sources(more, "photographs", "with no scores")
    strange = find_sources(more, "strange", "for the note only")
    others = [ref for source in photographs.values() for ref in source.refs]
    labelled, unlabelled = make_scenes(data, others, work / "observations")
    held_out = unlabelled[::_HELD_OUT_EVERY]
    lessons = Lessons(labelled, [scene for at, scene in enumerate(unlabelled) if at % _HELD_OUT_EVERY])
    pupil = distil(lessons, held_out, schedule, work / "checkpoint.pt")
    mixed = lessons.batch(min(_MIXED_SAMPLES, len(labelled)), np.random.default_rng(schedule.seed)).pixels
    export(pupil, torch.cat([as_input(labelled[:_CLEAN_SAMPLES]), mixed.float()]), network := work / "fast.onnx")

    spec = msgspec.structs.replace(backbone_spec(network), quick_resize=True)
    examples = data.examples(data.train).with_features([spec], "cpu", data.progress)
    head = Regressor.linear(np.eye(1, examples.features.shape[1], dtype=np.float32)[0])
    # The student has seen every training image. Its outputs are on the teacher's scale, so it takes its
    # curves from the teacher's cross-validation, which has not.
    calibration = _teacher(data, data.train).calibration
    calibration = replace(calibration, reference=np.percentile(head.predict(examples.features), np.arange(101)))
    describe, pictures = _describer(spec), [scene.image for scene in lessons.scenes]
    alarms = fit_alarms(describe, pictures, {kind: _readable(source.refs) for kind, source in strange.items()})
    spoiled = np.append(head.weights[::-1], -_PAST_RECOGNITION)
    familiarity = replace(fit_familiarity(examples.features), alarms=np.vstack([alarms, spoiled], dtype=np.float32))
    method = (
        f"MobileNetV4-Small with a small neck, in 8 bits, distilled on {schedule.steps * schedule.batch:,} views of "
        f"{len(lessons.scenes):,} photographs. It learned the scores and features of DINOv2-small and DETR under a "
        "fitted head, and where the objects are. The score is the mean of a grid, which is also the heat map, "
        "plus a rise for uneven spoiling and patterned margins. "
    )
    records = [source.record for source in (*photographs.values(), *strange.values())]
    fitted_on = (_scored("train", data.train), *records, *_inherited())
    description = Description(name="fast", method=method + _ASSUMPTION, fitted_on=fitted_on)
    seen, rise = np.sort(name_digests(examples.images)), fit_rise(describe, pictures)
    model = Model(description, (spec,), head, calibration, familiarity, seen, rise=rise)
    return _with_accuracy(model, _on_val(model, data, "which these weights never saw"))


def build_accurate(data: PaperData, fast: Model) -> Model:
    """Measured from a fit on `train`, then fitted again on `train` and `val`."""
    remark = "from a fit on train alone; the shipped head was then refitted on both"
    accuracy = _on_val(fit_accurate(data, data.train, fast), data, remark)
    return _with_accuracy(fit_accurate(data, np.concatenate([data.train, data.val]), fast), accuracy)


def _teacher(data: PaperData, rows: Indices) -> Model:
    return Learner(BACKBONES).fit(data.examples(rows).with_features(BACKBONES, "auto", data.progress), "accurate")


def fit_accurate(data: PaperData, rows: Indices, fast: Model) -> Model:
    """The large backbones take a spoiled picture for an empty one, so the student says how spoiled it is."""
    teacher, student = _teacher(data, rows), msgspec.structs.replace(fast.extractors[0], flip="mean")
    specs, width = (*BACKBONES, student), len(teacher.head.weights)
    features = data.examples(rows).with_features(specs, "auto", data.progress).features
    assert fast.familiarity.alarms is not None
    assert fast.rise is not None
    photographs = _readable([data.refs[at] for at in data.train])
    alarms = np.pad(fast.familiarity.alarms, ((0, 0), (width, 0)))
    method = (
        f"{teacher.description.method.removesuffix(' The features come from:')} The features are DINOv2-small's and "
        f"DETR's. {_STUDENTS_SHARE:.0%} of the score is `fast`'s, whose network also adds a term for a spoiled "
        f"picture. {_ASSUMPTION}"
    )
    fitted_on = (_scored("train and val", rows), *fast.description.fitted_on[1:])
    return Model(
        Description(name="accurate", method=method, fitted_on=fitted_on),
        specs,
        _blended(teacher.head, len(fast.head.weights)),
        teacher.calibration,
        replace(fit_familiarity(features), alarms=alarms),
        fast.seen,
        rise=with_rise_for_bars(fast.rise, _describer(student), photographs, _RISE_FOR_BARS),
    )


def _blended(head: Regressor, extra: int) -> Regressor:
    """The student's features start with its score and end with the spoilage, which counts above a floor."""
    added, half_range = Regressor.linear(np.zeros(extra, np.float32)), (_SPOILAGE_TO - _SPOILAGE_FROM) / 2
    added.weights[[0, -1]] = _STUDENTS_SHARE, _SPOILAGE_WEIGHT
    added.centre[-1], added.limit[-1] = _SPOILAGE_FROM + half_range, half_range
    own = 1 - _STUDENTS_SHARE
    return replace(
        head,
        centre=np.append(head.centre, added.centre),
        limit=np.append(head.limit, added.limit),
        scale=np.append(head.scale, added.scale),
        weights=np.append(own * head.weights, added.weights),
        bias=own * head.bias + _SPOILAGE_WEIGHT * half_range,
        projection=np.pad(head.projection, ((0, extra), (0, 0))),
        heights=own * head.heights,
    )


def _describer(spec: ExtractorSpec) -> Callable[[Image.Image], Floats]:
    extractor = Extractor(spec)
    return lambda image: np.concatenate(vectors(extractor(image)))


def _readable(refs: list[ImageRef]) -> list[Image.Image]:
    pictures = []
    for ref in refs:
        with suppress(ImageError):
            pictures.append(decode(ref.load(), 2 * SIDE).image)
    return pictures


def _on_val(model: Model, data: PaperData, remark: str) -> Accuracy:
    features: Floats = data.examples(data.val).with_features(model.extractors, "auto", data.progress).features
    constant = float(data.human[data.train].mean())
    return measure(
        model.scores_of(features), data.human[data.val], constant, f"photographs of the val split, {remark}"
    )[0]


def _with_accuracy(model: Model, accuracy: Accuracy) -> Model:
    accuracy = msgspec.structs.replace(accuracy, caveat=_CAVEAT.format(_FIRST_RELEASE[model.description.name]))
    return replace(model, description=msgspec.structs.replace(model.description, accuracy=accuracy))


def _scored(parts: str, rows: Indices) -> DataRecord:
    return DataRecord(
        description=f"Visual search difficulty on PASCAL VOC 2012, {parts}", images=len(rows), terms=_TERMS
    )


def _inherited() -> list[DataRecord]:
    return [
        DataRecord(description=f"{images}, through {name}", terms="Its weights are Apache 2.0.", inherited=True)
        for name, images in _PRETRAINING.items()
    ]
