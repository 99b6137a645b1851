"""What makes a dataset's images hard: sections 2 and 3 of the paper, on any annotated images."""

import numpy as np
import polars as pl

from howhard.analysis import measures
from howhard.analysis.baselines import BASELINES, METHODS, baseline_notes, image_baselines
from howhard.analysis.classes import ClassAp, class_scores, compare_with_ap, read_class_ap
from howhard.analysis.measures import Measure, Rows
from howhard.analysis.properties import PROPERTIES, image_properties, property_notes
from howhard.analysis.result import Analysis
from howhard.core.files import StrPath
from howhard.core.progress import Progress, track
from howhard.core.statistics import Floats
from howhard.data.datasets.assembly import counted
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Scores, read_scores, require_order
from howhard.training.splits import Split, split_rows


def analyze(
    dataset: StrPath | Dataset,
    scores: Scores,
    *,
    images: StrPath | None = None,
    subset: str | None = None,
    baselines: bool = True,
    class_ap: ClassAp | None = None,
    split: Split | None = None,
    file_sizes: StrPath | pl.DataFrame | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Correlate scores with what the annotations and the pixels say.

    Args:
        dataset: Annotated images, in any format that `read_dataset` takes.
        scores: A score table, human or predicted.
        images: The folder of images, if it is not found without help.
        subset: One of the dataset's own subsets, such as `val`.
        baselines: Also measure the pixels, which reads every image and needs the `analyze` extra.
        class_ap: A model's average precision for each class, as a table of `class,ap` or a mapping.
        split: A table of `image,split`. Combinations are fitted on its `train` rows and measured on its `val` rows.
            By default a quarter is held out.
        file_sizes: A table of `image,bytes`, with the original sizes of files that were saved again.
        seed: For the held-out quarter and the random baseline.
        workers: Images to measure at once.
        progress: Called with the stage, the number done and the total.

    Returns:
        Kendall's τ between the score and each property and baseline, and each class's mean score.

    Example:
        >>> from pathlib import Path
        >>> _ = Path("labels.csv").write_text("image,label\\na.jpg,cat\\nb.jpg,chair\\n")
        >>> analysis = howhard.analyze("labels.csv", {"a.jpg": 2.9, "b.jpg": 3.6}, baselines=False)
        >>> [entry.name for entry in analysis.classes]
        ['cat', 'chair']
    """
    score_table, ap = read_scores(scores), None if class_ap is None else read_class_ap(class_ap)
    whole = read_dataset(dataset, images=images, subset=subset)
    join = score_table.join(whole.images["image"], f"the images of {whole.source}", files=whole.images["path"])
    scored = whole.take(join.scored)
    require_order(join.scores[join.scored], score_table.source)
    rows = _divide(scored, join.scores[join.scored], split, seed)
    notes = [*whole.notes, *join.notes, *property_notes(scored)]
    if split is not None:
        unused = scored.images["image"].filter(_roles(rows).is_null())
        notes += counted(unused, "Images that the split neither fits on nor holds out")

    classes, ap_tau = class_scores(scored, rows.scores, progress), None
    if ap is not None:
        classes, ap_tau, unmatched = compare_with_ap(classes, ap)
        notes += unmatched

    table = image_properties(scored).insert_column(1, pl.Series("score", rows.scores))
    table.insert_column(2, _roles(rows))
    properties = _measure_properties(table, rows, seed, progress)

    pixel_measures: dict[str, Measure] = {}
    failures: list[str] = []
    if baselines and scored.images["path"].is_null().all():
        notes.append("No image files were found, so there are no baselines. Name their folder with `images=`.")
    elif baselines:
        values, failures = image_baselines(scored, file_sizes=file_sizes, workers=workers, progress=progress)
        table = table.join(values, on="image", how="left", maintain_order="left")
        pixel_measures = _measure_baselines(table, rows, seed, progress)
        notes += baseline_notes(scored, failures)
    return Analysis(
        dataset=str(whole.source),
        format=whole.format,
        scores=score_table.source,
        n=len(scored),
        properties=properties,
        classes=classes,
        class_ap_tau=ap_tau,
        baselines=pixel_measures,
        failed_images=len(failures),
        join=join,
        notes=tuple(notes),
        table=table,
        inputs=(whole.source, score_table, class_ap, split, file_sizes),
    )


def _divide(dataset: Dataset, scores: Floats, split: Split | None, seed: int) -> Rows:
    if split is None and len(scores) < measures.MIN_FIT_ROWS + measures.MIN_HELD_OUT_ROWS:
        return Rows(scores, np.arange(0), np.arange(0))
    return Rows(scores, *split_rows(dataset.images["image"].to_list(), split, seed=seed))


def _roles(rows: Rows) -> pl.Series:
    roles = pl.repeat(None, len(rows.scores), dtype=pl.String, eager=True).alias("split")
    return roles.scatter(rows.fit, "fit").scatter(rows.held_out, "held_out")


def _measure_properties(table: pl.DataFrame, rows: Rows, seed: int, progress: Progress | None) -> dict[str, Measure]:
    values = table.select(pl.col(*PROPERTIES).cast(pl.Float64)).to_numpy()
    names = track(PROPERTIES, "Properties", len(PROPERTIES), progress)
    return {
        **{name: measures.measure(PROPERTIES[name], values[:, at], rows) for at, name in enumerate(names)},
        "combined": measures.combine("all properties, by ν-SVR", values, rows, seed),
        "constant": measures.constant_prediction(rows),
    }


def _measure_baselines(table: pl.DataFrame, rows: Rows, seed: int, progress: Progress | None) -> dict[str, Measure]:
    readable = table["image_area"].is_not_null().arg_true().to_numpy()
    if not len(readable):
        return {}
    values, rows = table.select(*BASELINES).to_numpy()[readable], rows.keep(readable)
    return {
        "random": measures.random_prediction(rows, seed, METHODS["random"]),
        **{
            name: measures.measure(title, values[:, at], rows, METHODS.get(name, ""), held_out=True)
            for at, (name, title) in enumerate(track(BASELINES.items(), "Intervals", len(BASELINES), progress))
        },
        "combined": measures.combine("all baselines, by ν-SVR", values, rows, seed, all_rows=True),
        "constant": measures.constant_prediction(rows),
    }
