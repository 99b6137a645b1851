"""Fit, measure and describe the two shipped models."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

import howhard
from howhard.core.regression import Regressor
from howhard.models.familiarity import fit_familiarity
from howhard.models.manifest import Accuracy, DataRecord, Description
from howhard.models.model import Model, name_digests
from howhard.networks.naming import backbone_spec
from howhard.reproduce.data import PaperData
from howhard.training.examples import Examples
from howhard.training.learner import Learner, choose_learner
from howhard.training.trainer import measure
from recipe.distillation import Lessons, Schedule, distil
from recipe.export import export
from recipe.student import BACKBONE
from recipe.teacher import DENSE_BACKBONE, make_scenes, teacher_scores

ACCURATE_BACKBONES = ("facebook/dinov2-small", "facebook/detr-resnet-50")

_TERMS = (
    "The scores are by Ionescu, Alexe, Leordeanu, Popescu, Papadopoulos and Ferrari (CVPR 2016), measured on 736 "
    "crowd workers and published under the GNU GPL 3 or later. The photographs and boxes are from the PASCAL VOC "
    "challenge (Everingham, Van Gool, Williams, Winn and Zisserman); the photographs come from Flickr and keep "
    "their owners' terms. They are everyday scenes, and most show people. No score or photograph is in this folder."
)
_PRETRAINING = {
    "facebook/dinov2-small": "LVD-142M",
    "facebook/detr-resnet-50": "ImageNet and COCO 2017",
    DENSE_BACKBONE: "LVD-142M",
    BACKBONE: "ImageNet",
}


def build_accurate(data: PaperData) -> Model:
    """Measured from a fit on `train`, then fitted again on `train` and `val`."""
    recipe = _accurate_recipe()
    examples = _examples(data, recipe, np.concatenate([data.train, data.val]))
    train_only = recipe.fit(examples.take(np.arange(len(data.train))), "accurate")
    accuracy = _on_val(train_only, data, "from a fit on train alone; the shipped head was then refitted on both")
    model = recipe.fit(examples, "accurate", _data_records("train and val", len(examples.refs), ACCURATE_BACKBONES))
    return replace(model, description=msgspec.structs.replace(model.description, accuracy=accuracy))


def build_fast(data: PaperData, schedule: Schedule, work: Path, compile_graph: bool = True) -> Model:
    """Only `train` is used, by the teacher too. `work` holds the checkpoint, so a stopped run carries on."""
    recipe = _accurate_recipe()
    examples = _examples(data, recipe, data.train)
    scenes = make_scenes(examples, data.dataset, data.progress)
    lessons = Lessons(scenes, teacher_scores(recipe, examples, scenes))
    network = work / "fast.onnx"
    export(distil(lessons, schedule, work / "checkpoint.pt", compile_graph), network)

    spec = backbone_spec(network)
    features = examples.with_features([spec], "cpu", data.progress).features
    head = Regressor.linear(np.eye(1, features.shape[1], dtype=np.float32)[0])
    # The student has seen every training image. Its outputs are on the teacher's scale, so it takes its
    # curves from the teacher's cross-validation, which has not.
    calibration = recipe.fit(examples, "teacher").calibration
    calibration = replace(calibration, reference=np.percentile(head.predict(features), np.arange(101)))
    method = (
        f"MobileNetV3-Large with a small neck, distilled on {schedule.steps * schedule.batch:,} crops and mosaics. "
        "It learned the scores of a teacher (the `accurate` recipe, helped by the true boxes), DINOv2-base's patch "
        "features, and where the objects are. The score is the mean of a 16 × 16 grid, which is also the heat map."
    )
    fitted_on = _data_records("train", len(examples.refs), tuple(_PRETRAINING))
    description = Description(name="fast", method=method, fitted_on=fitted_on)
    model = Model(
        description,
        (spec,),
        head,
        calibration,
        fit_familiarity(features),
        np.sort(name_digests(examples.images)),
    )
    accuracy = _on_val(model, data, "which these weights never saw")
    return replace(model, description=msgspec.structs.replace(description, accuracy=accuracy))


def _accurate_recipe() -> Learner:
    return choose_learner(ACCURATE_BACKBONES, flip="mean")


def _examples(data: PaperData, recipe: Learner, rows: np.ndarray) -> Examples:
    return data.examples(rows).with_features(recipe.extractors, data.device, data.progress)


def _on_val(model: Model, data: PaperData, remark: str) -> Accuracy:
    scores = howhard.score([data.refs[at] for at in data.val], model=model, progress=data.progress).scores
    constant = float(data.human[data.train].mean())
    return measure(scores, data.human[data.val], constant, f"photographs of the val split, {remark}")[0]


def _data_records(parts: str, images: int, backbones: tuple[str, ...]) -> tuple[DataRecord, ...]:
    own = DataRecord(description=f"Visual search difficulty on PASCAL VOC 2012, {parts}", images=images, terms=_TERMS)
    inherited = (
        DataRecord(
            description=f"{_PRETRAINING[name]}, through {name}",
            terms="Its weights are Apache 2.0.",
            inherited=True,
        )
        for name in backbones
    )
    return (own, *inherited)
