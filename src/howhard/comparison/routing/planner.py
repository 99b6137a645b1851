"""Find the best way to spend a budget on two models."""

from pathlib import Path

import numpy as np
import polars as pl

from howhard.comparison.comparison import Predictions, compare
from howhard.comparison.intervals import estimate, sample_size_notes
from howhard.comparison.routing import options as ways
from howhard.comparison.routing.costs import Costs
from howhard.comparison.routing.learning import learn_gains
from howhard.comparison.routing.mixing import Mixer, Point, RandomRoutings, threshold_for
from howhard.comparison.routing.result import Routing
from howhard.core.errors import UsageError
from howhard.core.files import StrPath
from howhard.core.outputs import check_output
from howhard.core.progress import Progress, track
from howhard.data.datasets.dataset import Dataset
from howhard.data.datasets.reader import read_dataset
from howhard.data.tables.scores import Scores, read_scores
from howhard.models.folder import MODEL_FOLDER, save_model

_CURVE_STEPS = 20


def route(
    dataset: StrPath | Dataset,
    scores: Scores | None = None,
    cheap: Predictions | None = None,
    costly: Predictions | None = None,
    *,
    cheap_cost: float,
    costly_cost: float,
    scorer_cost: float = 0,
    budget: float | None = None,
    learn: StrPath | None = None,
    metric: str | None = None,
    images: StrPath | None = None,
    subset: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Routing:
    """Divide images between a cheap model and a costly one, and compare that with every other use of the budget.

    Args:
        dataset: The ground truth.
        scores: Each image's difficulty. With `learn` they are only a rival, and default to those of `fast`.
        cheap: The cheap model's predictions.
        costly: The costly model's predictions.
        cheap_cost: The cheap model's cost for an image, in any unit.
        costly_cost: The costly model's, in the same unit.
        scorer_cost: The cost of scoring an image, in the same unit.
        budget: The mean cost allowed for an image. By default, what it costs to send half to each model.
        learn: Learn which images gain from the costly model, and write that as this model folder.
        metric: `map`, `map50` or `accuracy`. By default, `map` for boxes and `accuracy` for labels.
        images: The dataset's folder of images, if it is not found without help.
        subset: One of the dataset's own subsets, such as `val`.
        seed: For the folds, the random routings and the intervals.
        overwrite: Let `learn` replace a folder that is not an earlier model. Never an input.
        progress: Called with a stage's name, how much is done and the total.

    Returns:
        The threshold for a `Router`, each alternative's figure, and which is `best`.

    Example:
        >>> from pathlib import Path
        >>> for name, labels in {"truth": "xxyy", "small": "xxxx", "large": "xxyy"}.items():
        ...     rows = "".join(f"{image},{label}\\n" for image, label in zip("abcd", labels))
        ...     _ = Path(f"{name}.csv").write_text("image,label\\n" + rows)
        >>> scores = {"a": 1, "b": 2, "c": 3, "d": 4}
        >>> routing = howhard.route("truth.csv", scores, "small.csv", "large.csv", cheap_cost=1, costly_cost=9)
        >>> routing.best, routing.threshold, routing.chosen.value
        ('difficulty', 2.0, 1.0)
    """
    if cheap is None or costly is None:
        raise UsageError("Give both models' predictions, as `cheap=` and `costly=`.")
    if scores is None and learn is None:
        raise UsageError("Give `scores=` to route by difficulty, or `learn=` to learn a router for these models.")
    costs = Costs(cheap_cost, costly_cost, scorer_cost)
    budget = costs.scored.cost_of(0.5) if budget is None else budget
    if not budget >= (least := costs.scored.every) * (1 - 1e-12):
        raise UsageError(f"A budget of {budget:g} is below {least:g}, the cost of the scorer and the cheap model.")
    sources = [each.source if isinstance(each, Dataset) else each for each in (dataset, scores, cheap, costly, images)]
    check_output(learn, MODEL_FOLDER, inputs=sources, overwrite=overwrite)
    table, truth = None if scores is None else read_scores(scores), read_dataset(dataset, images=images, subset=subset)
    comparison = compare(truth, table, {"the cheap model": cheap, "the costly model": costly}, metric, progress)
    learned = None
    if learn is not None:
        comparison, learned = learn_gains(comparison, seed, progress)
    assert comparison.scores is not None
    method, values = (ways.LEARNED, learned.scores) if learned else (ways.DIFFICULTY, comparison.scores)
    mixer, random = Mixer.of(*comparison.marks.values()), RandomRoutings(len(values), seed)

    def point(share: float) -> Point:
        threshold = threshold_for(values, share)
        sent = values > threshold
        cost = costs.scored.cost_of(float(sent.mean()))
        rivals = random.at(costs.unscored.share_for(cost))
        return Point(threshold, float(sent.mean()), cost, mixer.measure(sent), mixer.measure(rivals))

    shares = np.linspace(0, 1, _CURVE_STEPS + 1).tolist()
    curve = {each.threshold: each for each in map(point, track(shares, "Thresholds", len(shares), progress))}
    chosen = point(costs.scored.share_for(budget))
    plans = ways.plans(comparison, method, values, mixer, random, costs, budget)
    options = ways.measure(plans, method, mixer, budget, seed, progress)
    gain, rivals = options[ways.RANDOM].lead, random.at(costs.unscored.share_for(chosen.cost))
    if gain is None or not np.array_equal(rivals, plans[ways.RANDOM].choices):
        gain = mixer.lead(plans[method].choices, rivals, seed)
    best = ways.best_of(options, plans, mixer, seed)
    threshold = options[best].threshold if best in ways.ALONE else chosen.threshold
    assert threshold is not None
    if learned and learn is not None:
        model = learned.model(Path(learn).resolve().name, comparison, chosen, gain)
        save_model(model, learn, inputs=sources, overwrite=overwrite)
    alone = [estimate(marks, seed) for marks in comparison.marks.values()]
    notes = [*comparison.notes, *sample_size_notes(len(values), "in all"), *ways.notes(options, costs, budget)]
    return Routing(
        metric=comparison.metric,
        n=len(values),
        costs=costs,
        cheap=alone[0],
        costly=alone[1],
        budget=budget,
        method=method,
        best=best,
        threshold=threshold,
        chosen=chosen,
        gain=gain,
        verdict=gain.verdict,
        options=options,
        curve=tuple(curve.values()),
        random_curve=tuple((costs.unscored.cost_of(share), mixer.measure(random.at(share))) for share in shares),
        random_draws=random.draws,
        model=None if learn is None else Path(learn),
        failed_images=learned.failed if learned else 0,
        join=comparison.join,
        inputs=comparison.inputs,
        notes=tuple(notes),
        table=comparison.truth.images.select(
            "image", score=values, route=pl.Series(np.where(values > threshold, "costly", "cheap"))
        ),
    )
