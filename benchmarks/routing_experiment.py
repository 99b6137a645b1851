"""Does a learned router beat difficulty, a cascade and chance? Real models, on the `val` photographs.

`detectors` is DETR-ResNet-50 at two input sizes. `classifiers` is a small convolutional network and a transformer,
each naming an image's largest object. Predictions are cached, so a run that was stopped carries on.
"""

import argparse
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

import howhard
from benchmarks.compared_models import (
    classifications,
    detect,
    detections,
    fast_features,
    fast_scores,
    main_objects,
    milliseconds,
)
from howhard.comparison.comparison import compare
from howhard.comparison.routing.learning import fit_gains
from howhard.comparison.routing.mixing import Mixer, RandomRoutings, threshold_for
from howhard.comparison.routing.report import option_table
from howhard.comparison.slicing.report import bucket_table
from howhard.data.datasets.dataset import Dataset
from howhard.data.images.decoder import decode
from howhard.document.blocks import Block, Table, Text
from howhard.document.document import Document
from howhard.networks.naming import backbone_spec
from howhard.networks.spec import ExtractorSpec
from howhard.reproduce.data import PaperData

SIDES = (224, 448)
_FITTED_IMAGES, _TIMED_IMAGES, _DRAWS = 1000, 30, 10


def _backbones() -> list[ExtractorSpec]:
    small = backbone_spec("timm/mobilenetv3_small_100.lamb_in1k", size=160, pooling="last")
    return [small, howhard.load_model("accurate").extractors[0]]


def pair(data: PaperData, name: str) -> list[Dataset]:
    """The truth, and the cheap and the costly model's predictions."""
    if name == "detectors":
        truth = data.dataset.take(data.val)
        return [truth, *(detections(truth, side) for side in SIDES)]
    labelled = main_objects(data.dataset)
    found = (classifications(labelled, spec, data.train[:_FITTED_IMAGES], data.val) for spec in _backbones())
    return [labelled.take(data.val), *found]


def measured_costs(truth: Dataset, name: str) -> list[float]:
    """CPU milliseconds an image: the cheap model, the costly one, and the scorer, which alone pays for decoding."""
    files = [Path(path).read_bytes() for path in truth.images["path"][:_TIMED_IMAGES]]
    pictures = [decode(file, None) for file in files]
    if name == "detectors":
        costs = [milliseconds(partial(detect, side=side, classes=truth.classes), pictures) for side in SIDES]
    else:
        costs = [milliseconds(howhard.Extractor(spec), [each.image for each in pictures]) for spec in _backbones()]
    return [*costs, milliseconds(howhard.load_model("fast").predict, files)]


def learning_curve(truth: Dataset, mixer: Mixer, sizes: Sequence[int], random_share: float) -> Table:
    """Learn from a few images, and send half of all the others to the costly model."""
    features, rows = fast_features(truth), []
    for size in (size for size in sizes if size < len(truth)):
        gains = []
        for draw in range(_DRAWS):
            fitted, others = map(np.sort, np.split(np.random.default_rng(draw).permutation(len(truth)), [size]))
            scores = fit_gains(features[fitted], mixer.only(fitted), draw).predict(features[others])
            held_out, chance = mixer.only(others), RandomRoutings(len(others), draw).at(random_share)
            gains.append(held_out.measure(scores > threshold_for(scores, 0.5)) - held_out.measure(chance))
        rows.append([f"{size:,}", f"{np.mean(gains):+.3f}", f"{min(gains):+.3f}"])
    return Table(["Images learned from", f"Gain, mean of {_DRAWS} draws", "The worst draw"], rows)


def main(words: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder with VSD_dataset.csv, split.csv and VOC2012/.")
    parser.add_argument("--pair", choices=("detectors", "classifiers"), default="detectors")
    parser.add_argument("--costs", type=float, nargs=3, help="Cheap, costly and scorer. Default: measure them.")
    parser.add_argument("--sizes", type=int, nargs="*", default=(50, 100, 200, 500, 1000), help="To learn from.")
    parser.add_argument("--slices", action="store_true", help="Also measure both models by difficulty.")
    parser.add_argument("--reports", type=Path, help="A folder for the reports.")
    arguments = parser.parse_args(words)
    data = PaperData(arguments.data)
    truth, cheap, costly = pair(data, arguments.pair)
    low, high, scorer = arguments.costs or measured_costs(truth, arguments.pair)
    with tempfile.TemporaryDirectory() as folder:
        costs = {"cheap_cost": low, "costly_cost": high, "scorer_cost": scorer}
        routing = howhard.route(truth, None, cheap, costly, learn=Path(folder, "router"), **costs)  # type: ignore[arg-type]
    random_share = routing.costs.unscored.share_for(routing.chosen.cost)
    mixer = Mixer.of(*compare(truth, None, {"cheap": cheap, "costly": costly}, None).marks.values())
    human = data.human[data.val]
    results: dict[str, howhard.Routing | howhard.Slices] = {"routing": routing}
    blocks: list[Block] = [
        Text(f"Costs: {low:.3g} and {high:.3g}, and {scorer:.3g} for the scorer. The best is {routing.best}."),
        option_table(routing),
        Text(f"By people's own scores: {mixer.measure(human > threshold_for(human, 0.5)):.3f}."),
        learning_curve(truth, mixer, arguments.sizes, random_share),
    ]
    if arguments.slices:
        scores = dict(zip(truth.images["image"], fast_scores(truth).tolist(), strict=True))
        results["slices"] = slices = howhard.slice_metrics(truth, scores, [cheap, costly])
        blocks.append(bucket_table(slices))
    print(Document(f"{cheap.source} and {costly.source}, on {len(truth):,} photographs", blocks).to_markdown())
    for name, result in results.items() if arguments.reports else ():
        howhard.write_report(result, arguments.reports / f"{name}.html")


if __name__ == "__main__":
    main()
