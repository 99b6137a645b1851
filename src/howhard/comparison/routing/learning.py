"""Learn, from `fast`'s features, how much each image gains from the costly model."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from howhard.comparison.comparison import METRICS, Comparison, image_ref
from howhard.comparison.routing.mixing import Mixer, Point
from howhard.copies.finding import groups_of_features
from howhard.core.dealing import deal_folds
from howhard.core.errors import HowhardError
from howhard.core.progress import Progress, track
from howhard.core.regression import Regressor, fit_regressor
from howhard.core.statistics import Estimate, Floats, Indices
from howhard.data.datasets.assembly import counted
from howhard.models.calibration import fit_calibration
from howhard.models.familiarity import fit_familiarity
from howhard.models.folder import load_model
from howhard.models.manifest import DataRecord, Description
from howhard.models.model import Model
from howhard.networks.extraction import extract_features

FEWEST_IMAGES, ENOUGH_IMAGES = 20, 500
_FOLDS = 10
_CLIPPED_SHARE = 0.1


@dataclass(frozen=True)
class Learned:
    scores: Floats
    """Each image's predicted gain, from a fit that saw neither it nor its near-copies."""
    targets: Floats
    features: Floats
    head: Regressor
    """Fitted on all the images."""
    failed: int

    def model(self, name: str, comparison: Comparison, chosen: Point, gain: Estimate) -> Model:
        fast, metric = load_model("fast"), METRICS[comparison.metric]
        cheap, costly = (own.source.name for own in comparison.predictions.values())
        meaning = (
            f"This is a router, and its score is not difficulty. The higher it is, the more {metric} an image should "
            f"gain from the costly model ({costly}) over the cheap one ({cheap}). `percentile` places an image among "
            "the training images, and `low` and `high` bound the true gain for about 80% of them.\n\n"
            f"Out of fold, {chosen.costly_share:.0%} of the images scored above {chosen.threshold:.6g}. Sending those "
            f"to the costly model gave {chosen.value:.3f}, which is {gain:+.3f} against random routing at the same "
            "cost. Learn it again if either model changes."
        )
        learned_from = f"Two models' predictions for {comparison.truth.source.name}"
        inherited = (msgspec.structs.replace(record, inherited=True) for record in fast.description.fitted_on)
        description = Description(
            name=name,
            method="Kernel ridge regression, fitted to what each image gains. The features come from:",
            fitted_on=(DataRecord(description=learned_from, images=len(self.scores)), *inherited),
            meaning=meaning,
        )
        calibration = fit_calibration(self.scores, self.targets, keep_scale=True)
        familiarity = fit_familiarity(self.features)
        return Model(description, fast.extractors, self.head, calibration, familiarity, fast.seen)


def learn_gains(comparison: Comparison, seed: int, progress: Progress | None) -> tuple[Comparison, Learned]:
    """The comparison comes back without unreadable images, and with `fast`'s scores if it had none."""
    fast, images = load_model("fast"), comparison.truth.images
    if images["path"].is_null().all():
        raise HowhardError(
            f"Learning needs the images of {comparison.truth.source}, and none was found. Give `images=`."
        )
    refs = [image_ref(*row) for row in images.select("image", "path").iter_rows()]
    extracted = extract_features(refs, fast.extractors, progress=progress)
    features, comparison = extracted.matrix[extracted.usable], comparison.only(extracted.usable)
    groups = groups_of_features(features)
    if (distinct := len(np.unique(groups))) < FEWEST_IMAGES:
        raise HowhardError(
            f"{comparison.truth.source} has {distinct} usable images that are not near-copies of each other. "
            f"Learning needs at least {FEWEST_IMAGES}, and does well from about {ENOUGH_IMAGES}."
        )
    mixer = Mixer.of(*comparison.marks.values())
    if np.ptp(targets := _targets(mixer)) == 0:
        raise HowhardError("The costly model gains the same on every image, so there is nothing to learn.")

    notes = counted([refs[at].id for at in extracted.failures], "Images that could not be read, left out")
    if distinct < len(groups):
        notes.append(f"{len(groups) - distinct:,} images are near-copies of others, and shared a fold with them.")
    if distinct < ENOUGH_IMAGES:
        notes.append(f"A router learns little from {distinct:,} images. It does well from about {ENOUGH_IMAGES}.")
    difficulty = fast.scores_of(features) if comparison.scores is None else comparison.scores
    scores = out_of_fold(features, mixer, groups, seed, progress)
    learned = Learned(scores, targets, features, fit_gains(features, mixer, seed), len(extracted.failures))
    return replace(comparison, scores=difficulty, notes=(*comparison.notes, *notes)), learned


def out_of_fold(features: Floats, mixer: Mixer, groups: Indices, seed: int, progress: Progress | None = None) -> Floats:
    folds, scores = deal_folds(groups, _FOLDS, seed), np.empty(len(features))
    for fold in track(range(_FOLDS), "Fitting folds", _FOLDS, progress):
        others = np.flatnonzero(folds != fold)
        scores[folds == fold] = fit_gains(features[others], mixer.only(others), seed).predict(features[folds == fold])
    return scores


def fit_gains(features: Floats, mixer: Mixer, seed: int) -> Regressor:
    return fit_regressor(features, _targets(mixer), tune=False, seed=seed).regressor


def _targets(mixer: Mixer) -> Floats:
    """A few objects of rare classes carry huge gains that are mostly luck, so both ends are clipped."""
    gains = mixer.gains()
    low, high = np.quantile(gains[gains != 0], [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE]) if gains.any() else (0, 0)
    return np.asarray(gains.clip(min(low, 0), max(high, 0)))
