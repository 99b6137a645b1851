"""Each of a model's mistakes, with the evidence on whether the fault is the label's."""

import polars as pl

from howhard.comparison.box_pairing import BoxMatches, overlaps
from howhard.comparison.marks import BoxMarks, LabelMarks, Marks
from howhard.data.datasets.dataset import CORNERS, Dataset

MISSED, FALSE_ALARM, WRONG_CLASS, LOOSE_BOX = KINDS = ("missed", "false alarm", "wrong class", "loose box")
PREDICTED_CORNERS = tuple(f"predicted_{corner}" for corner in CORNERS)
MATCHING_IOU = 0.5
EVIDENCE = ("rank", "overlap", "nested", "backing", "crossing")
SCHEMA = pl.Schema(
    {"at": pl.Int64, "kind": pl.String, "label": pl.String, "predicted": pl.String, "object": pl.Int64}
    | dict.fromkeys(("confidence", "iou", *CORNERS, *PREDICTED_CORNERS, *EVIDENCE), pl.Float64)
)
"""`object` numbers the label in question, the same for all models. The evidence is all from 0 to 1:

- `rank`: the share of the model's hits (for a classifier, answers) that are less confident. It suits any model.
- `overlap`: the detection's IoU with its label, or for a false alarm with the nearest label of its class.
- `nested`: likewise, the share of the smaller box that the other covers.
- `backing`: the best IoU times confidence of any other detection that agrees with the label.
- `crossing`: the same, between boxes of different classes.
"""

_LEAST_IOU = 0.1
"""Boxes that overlap less are of different things."""
_TIGHT_IOU = 0.75
_TOUCHING = 1e-4


def find_mistakes(marks: Marks, truth: Dataset, confidence: float) -> pl.DataFrame:
    """A detection below `confidence` neither finds an object nor raises a false alarm."""
    if isinstance(marks, LabelMarks):
        rows = marks.answers.with_row_index("at").with_columns(rank=_rank(pl.lit(True))).filter(~pl.col("is_right"))
        return _completed(rows.with_columns(kind=pl.lit(WRONG_CLASS), label="true", object="at"))
    assert isinstance(marks, BoxMarks)
    names = pl.Series(truth.classes, dtype=pl.String)
    labels, detections = (_named(rows, names) for rows in (marks.matches.truths, marks.matches.detections))
    return _box_mistakes(marks.matches, labels, detections, confidence)


def _box_mistakes(
    matches: BoxMatches, labels: pl.DataFrame, detections: pl.DataFrame, confidence: float
) -> pl.DataFrame:
    pairs = _pairs(detections, labels)
    given = detections.with_columns(hit=matches.hit[0], ignored=matches.ignored[0])
    given = given.filter(~pl.col("ignored"), pl.col("confidence") >= confidence)
    given = given.with_columns(rank=_rank(pl.col("hit")))
    unfound = labels.join(given, left_on="finder", right_on="id", how="anti")
    unmatched = given.filter(~pl.col("hit"))

    # A label that was not found and a detection that found nothing are one mistake, if they are of the same thing.
    is_same_thing = pl.col("iou") >= pl.when("agree").then(_LEAST_IOU).otherwise(MATCHING_IOU)
    coupled = pairs.filter(_among("id", unmatched["id"]), _among("object", unfound["id"]), is_same_thing)
    coupled = coupled.sort(pl.col("iou") * pl.col("confidence"), descending=True, maintain_order=True)
    for side in ("id", "object"):
        coupled = coupled.filter(pl.col(side).is_first_distinct())
    if len(matches.hit) > 1:  # The stricter thresholds count too.
        matched = pairs.filter(pl.col("id") == pl.col("finder"), _among("id", given["id"]))
        coupled = pl.concat([coupled, matched.filter(pl.col("iou") < _TIGHT_IOU)])

    missed = unfound.filter(~_among("id", coupled["object"])).select(object="id", kind=pl.lit(MISSED))
    alarms = unmatched.filter(~_among("id", coupled["id"])).select("id", kind=pl.lit(FALSE_ALARM))
    kind = pl.when("agree").then(pl.lit(LOOSE_BOX)).otherwise(pl.lit(WRONG_CLASS))
    of_labels = pl.concat(
        [missed, coupled.select("object", "id", "iou", "nested", overlap="iou", kind=kind)], how="diagonal"
    )
    of_labels = of_labels.join(labels.select("at", "label", *CORNERS, object="id"), on="object")
    alarms = alarms.join(given.select("id", "at", *CORNERS), on="id")

    others = pairs.join(coupled, on=("id", "object"), how="anti")
    agree, strength = pl.col("agree"), pl.col("iou") * pl.col("confidence")
    crossing = strength * ~agree
    rows = pl.concat(
        [
            _with_most(of_labels, others, "object", backing=strength * agree, crossing=crossing),
            _with_most(
                alarms, pairs, "id", overlap=agree * pl.col("iou"), nested=agree * pl.col("nested"), crossing=crossing
            ),
        ],
        how="diagonal",
    )
    corners = dict(zip(PREDICTED_CORNERS, CORNERS, strict=True))
    rows = rows.join(given.select("id", "confidence", "rank", predicted="label", **corners), on="id", how="left")
    return _completed(rows.sort("at", "object", "id"))


def _pairs(detections: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    """Each detection `id` and label `object` that touch. `nested` is the share of the smaller that the other covers."""
    found = overlaps(detections, labels, ["at"], _TOUCHING)
    area = pl.col("w") * pl.col("h")
    ours = detections.select("id", "confidence", "number", area=area)[found["first"]]
    theirs = labels.select("finder", object="id", true_number="number", true_area=area)[found["second"]]
    iou = pl.col("iou")
    shared = iou / (1 + iou) * (pl.col("area") + pl.col("true_area"))
    return pl.concat([ours, theirs, found.select("iou")], how="horizontal").select(
        *("id", "object", "finder", "confidence", "iou"),
        agree=pl.col("number") == pl.col("true_number"),
        nested=shared / pl.min_horizontal("area", "true_area"),
    )


def _with_most(rows: pl.DataFrame, pairs: pl.DataFrame, key: str, **figures: pl.Expr) -> pl.DataFrame:
    """Each row, with the highest of each figure among its pairs."""
    most = pairs.join(rows, on=key, how="semi").select(key, **figures).group_by(key).max()
    return rows.join(most, on=key, how="left")


def _named(boxes: pl.DataFrame, names: pl.Series) -> pl.DataFrame:
    return boxes.with_columns(label=names.gather(boxes["number"]))


def _among(column: str, values: pl.Series) -> pl.Expr:
    return pl.col(column).is_in(values.implode())


def _rank(among: pl.Expr) -> pl.Expr:
    """Equal confidences count half."""
    confidence = pl.col("confidence")
    others = confidence.filter(among & confidence.is_not_null()).sort()
    below = others.search_sorted(confidence, "left") + others.search_sorted(confidence, "right")
    return pl.when(confidence.is_not_null()).then((below + 1) / (2 * others.len() + 2))


def _completed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(pl.col(name) if name in rows else pl.lit(None).alias(name) for name in SCHEMA).cast(SCHEMA)
