"""Check a reading of class numbers against the truth.

A bad model's numbers agree with the objects under no numbering. Numbers that agree under another were misread.
"""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import HowhardError, some_of
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.everyday import everyday_key
from howhard.data.datasets.predictions import fit, numberings
from howhard.data.datasets.predictions.output import Numbering, Output
from howhard.data.tables.spelling import spelling_key, tidy

_ADVICE = "Give the classes by name: in a table, a COCO file with `categories`, or a classes.txt beside YOLO's files."
_SAMPLE, _SUREST = 3000, 20


def checked_classes(
    objects: pl.DataFrame, output: Output, truth: Dataset, source: Path
) -> tuple[dict[str, str], list[str]]:
    """The class that each label means, and notes."""
    used = sorted(objects["label"].unique(), key=lambda label: (len(label), label))
    if not used:
        return {}, []
    if output.has_names or not all(label.lstrip("-").isdecimal() for label in used):
        return _by_name(used, objects, output, truth, source)
    pairs = _Pairs(objects, truth, has_boxes=bool(output.layouts))
    usual = numberings.usual_numberings(truth)
    if output.numbering:
        usual.insert(0, output.numbering._replace(labels=_respelled(output.numbering.labels, truth)))
    elif output.first_number is not None:
        usual.insert(0, numberings.in_order(truth, output.first_number))
    elif not output.layouts and not set(used).isdisjoint(truth.classes):
        usual.insert(0, Numbering("the classes' names", {label: label for label in used}))
    covering = [own for own in usual if set(used) <= own.labels.keys()]
    likely = [own for own in covering if not own.needs_evidence]
    is_declared = bool(output.numbering) and likely[:1] == usual[:1]
    ours = (likely[0] if likely[0] is usual[0] else max(likely, key=pairs.agreements)) if likely else None
    chosen = _best(ours, covering, pairs, source, is_declared=is_declared)
    is_by_name = chosen is not None and not output.layouts and all(chosen.labels[label] == label for label in used)
    if not is_by_name:
        chosen = _learned(chosen, used, pairs, truth, source) or chosen
    if chosen is None:
        unknown = [label for label in used if label not in (output.numbering or numberings.own_ids(truth)).labels]
        raise HowhardError(
            f"{source} uses class number {some_of(unknown or used)}, which {truth.source} lacks (it has "
            f"{_spelled_out(numberings.own_ids(truth).labels)}). {_ADVICE}"
        )
    labels = {label: chosen.labels[label] for label in used}
    if is_by_name or (is_declared and chosen is ours):
        return labels, []
    why = (
        f", which {pairs.agreements(chosen):,} of {pairs.total:,} matched objects bear out"
        if chosen is not ours
        else ""
    )
    return labels, [f"Class numbers in {source} were read as {chosen.description}{why}: {_spelled_out(labels)}."]


class _Pairs:
    """How often each `label` was given to an object of each `true` class."""

    def __init__(self, objects: pl.DataFrame, truth: Dataset, *, has_boxes: bool) -> None:
        found = fit.sample_of(objects, _SAMPLE)
        true = truth.objects.join(found, on="image", how="semi")
        if has_boxes:
            pairs = fit.overlaps(fit.surest(found, _SUREST), true).filter(pl.col("iou") >= 0.5)
            pairs = pairs.sort("confidence", "iou", descending=True, maintain_order=True).unique("object", keep="first")
        else:
            true = true.unique(["image", "label"]).filter(pl.col("image").is_unique())
            best = found.sort("confidence", descending=True, maintain_order=True).unique("image", keep="first")
            pairs = best.join(true.select("image", label_true="label"), on="image")
        self.counts = pairs.group_by("label", true="label_true").len("count").sort("label", "true")
        self.total, self.objects = pairs.height, true.height
        self.shares: dict[str, float] = dict(true["label"].value_counts(normalize=True).iter_rows())

    def _with(self, numbering: Numbering | None) -> pl.Expr:
        return pl.col("label").replace_strict(dict(numbering.labels if numbering else {"": ""}), default="")

    def agreements(self, numbering: Numbering | None) -> int:
        return int(self.counts.filter(self._with(numbering) == pl.col("true"))["count"].sum())

    def contest(self, ours: Numbering | None, rival: Numbering) -> tuple[float, float, int]:
        """Where the two differ: the share of each true class that each gets right, on average, and the rival's lead.

        By class, so that a model with only one answer gains nothing if that is read as the commonest class.
        """
        count, true = pl.col("count"), pl.col("true")
        differing = self.counts.filter(self._with(ours) != self._with(rival))
        sides = {"ours": self._with(ours), "rival": self._with(rival)}
        right = differing.group_by("true").agg(
            **{n: (count * (own == true)).sum() / count.sum() for n, own in sides.items()}
        )
        ours_share, rival_share = right.select(pl.mean("ours", "rival").fill_null(0)).row(0)
        return ours_share, rival_share, self.agreements(rival) - self.agreements(ours)


def _best(
    ours: Numbering | None, rivals: list[Numbering], pairs: _Pairs, source: Path, *, is_declared: bool
) -> Numbering | None:
    """Ours, unless a usual numbering is plainly better. It takes more to overrule what a format itself says."""
    if not rivals:
        return ours
    rival = max(rivals, key=pairs.agreements)
    ours_share, rival_share, lead = pairs.contest(ours, rival)
    suspect, sure = (4, 8) if is_declared else (2, 2)
    is_far_better = rival_share >= max(0.5, 3 * ours_share) and lead >= 0.2 * pairs.total
    if not is_far_better or lead < suspect:
        return ours
    if lead < sure:
        raise _doubt(source, rival, pairs)
    return rival


def _learned(ours: Numbering | None, used: list[str], pairs: _Pairs, truth: Dataset, source: Path) -> Numbering | None:
    """The numbering that the objects themselves show, where the model was trained with its classes in another order."""
    labels = dict(ours.labels) if ours else {}
    moves, bits, strength = _moves(labels, pairs, truth)
    if strength < 0.5 or bits < _bits_needed(moves, pairs):
        return None
    learned = {**labels, **dict(moves.select("label", "true").iter_rows())}
    seen = {label for label, true, count in pairs.counts.iter_rows() if count >= 2 and learned.get(label) == true}
    rival = Numbering("the order that their objects show", learned)
    is_whole = set(used) <= seen and len({learned[label] for label in used}) == len(used)
    if strength < 0.7 or bits < 16 or not is_whole:
        raise _doubt(source, rival._replace(labels=dict(moves.select("label", "true").iter_rows())), pairs, rival)
    return rival


def _bits_needed(moves: pl.DataFrame, pairs: _Pairs) -> float:
    """Little, if it concerns most objects. Among many numbers, a few mislead by chance."""
    return 2 if 2 * moves["count"].sum() > max(pairs.total, pairs.objects) else 30


def _moves(labels: Mapping[str, str], pairs: _Pairs, truth: Dataset) -> tuple[pl.DataFrame, float, float]:
    """The labels whose class changes under the best one-to-one numbering; the evidence in bits; and Cohen's kappa.

    Any label can be made to agree with its first object, so only the later ones count.
    """
    from scipy.optimize import linear_sum_assignment

    known = set(truth.classes)
    # A pretrained model's `truck` stays a truck, though the dataset has only cars.
    counts = pairs.counts.filter(
        ~pl.col("label").is_in([n for n, own in labels.items() if own not in known and own != n])
    )
    is_ours = pl.col("label").replace_strict(dict(labels) or {"": ""}, default="") == pl.col("true")
    counts = counts.with_columns(pl.col("label", "true").rank("dense").name.suffix("_at"), is_ours=is_ours)
    if counts.filter(~pl.col("is_ours"))["count"].sum() < 3:
        return counts.clear(), 0, 0
    gains = np.zeros([counts[name].n_unique() + 1 for name in ("label", "true")])
    gains[counts["label_at"].to_numpy(), counts["true_at"].to_numpy()] = counts["count"] + 0.5 * counts["is_ours"]
    best = pl.DataFrame(dict(zip(("label_at", "true_at"), linear_sum_assignment(gains, maximize=True), strict=True)))
    counts = counts.with_columns(pl.col("label_at", "true_at").cast(pl.Int64), total=pl.sum("count").over("label"))
    moves = counts.join(best, on=best.columns, maintain_order="left").filter(~pl.col("is_ours"))
    later, tries = moves["count"].to_numpy() - 1.0, moves["total"].to_numpy() - 1.0
    chances = np.array([pairs.shares[true] for true in moves["true"]])
    by_chance = tries @ chances
    was_right = counts.filter("is_ours").join(moves, on="label", how="semi")["count"].sum()
    if tries.sum() <= by_chance or 3 * was_right > later.sum():
        return moves, 0, 0
    return moves, float(later @ -np.log2(chances)), float((later.sum() - by_chance) / (tries.sum() - by_chance))


def _doubt(source: Path, shown: Numbering, pairs: _Pairs, whole: Numbering | None = None) -> HowhardError:
    seen = {label: shown.labels[label] for label in pairs.counts["label"] if label in shown.labels}
    share = f"{pairs.agreements(whole or shown):,} of {pairs.total:,}"
    return HowhardError(
        f"The class numbers of {source} may be misread: {share} matched objects agree with {shown.description} "
        f"({_spelled_out(seen)}), but that does not settle every number. {_ADVICE}"
    )


def _by_name(
    used: list[str], objects: pl.DataFrame, output: Output, truth: Dataset, source: Path
) -> tuple[dict[str, str], list[str]]:
    labels = _respelled({label: label for label in used}, truth)
    if set(labels.values()).isdisjoint(truth.classes):
        if all(label.isdecimal() for label in used):
            return checked_classes(objects, replace(output, has_names=False), truth, source)
        raise HowhardError(
            f"{source} predicts {some_of(used)}, but the classes of {truth.source} are {some_of(truth.classes)}."
        )
    if not output.layouts:
        return labels, []
    pairs = _Pairs(objects, truth, has_boxes=True)
    moves, bits, strength = _moves(labels, pairs, truth)
    if strength < 0.7 or bits < max(16, _bits_needed(moves, pairs)):
        return labels, []
    swaps = some_of(f"{label} on {true}" for label, true in moves.select("label", "true").iter_rows())
    return labels, [f"The boxes of {source} nearly always put {swaps}. Check the order of the model's class names."]


def _respelled(labels: Mapping[str, str], truth: Dataset) -> dict[str, str]:
    """Each name as the truth spells it."""
    known = set(truth.classes)
    spellings = {key(name): name for key in (everyday_key, spelling_key) for name in truth.classes}

    def respelled(name: str) -> str:
        return spellings.get(spelling_key(name)) or spellings.get(everyday_key(name)) or tidy(name)

    return {label: name if name in known else respelled(name) for label, name in labels.items()}


def _spelled_out(labels: Mapping[str, str]) -> str:
    return some_of(f"{number} for {name}" for number, name in labels.items())
