"""Compare predicted scores with human ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.core.statistics import MIN_ROWS, Estimate, mean_squared_error, pairs_in_order, tau_estimate
from howhard.data.tables.outputs import save_table, table_kind
from howhard.data.tables.scores import Join, Scores, read_scores, require_order
from howhard.document.blocks import Figures, Notes, Section, Table
from howhard.document.document import Document, Outcome
from howhard.document.plots import Axis, Chart, Points

COMPARED_SCORES = table_kind("a table of compared scores", ("image", "predicted", "human"))

_MOST_POINTS = 2000
_MISSES = 10


@dataclass(frozen=True)
class Evaluation(Outcome):
    """How well one score table ranks the images of another. `evaluate` returns it.

    Args:
        tau: Kendall's τ-b: 1 for the same order, and 0 for chance.
        tau_low: The lower end of its 95% interval. It is NaN below 10 images.
        tau_high: The upper end, likewise.
        n: The images that have both scores.
        pairs_in_order: Of the pairs that people did not tie, the share that the predictions order the same way.
        mse: The mean squared error.
        constant_mse: The error of always answering the mean human score.
        join: How the tables' rows were matched, and what was left over.
        notes: What the reader should know about the inputs.
        table: Each `image`, with its `predicted` and `human` score.
        made_from: The tables' names.

    Example:
        >>> howhard.evaluate({"a": 1, "b": 3, "c": 2}, {"a": 1, "b": 2, "c": 3}).table["predicted"].to_list()
        [1.0, 3.0, 2.0]
    """

    tau: float
    tau_low: float
    tau_high: float
    n: int
    pairs_in_order: float
    mse: float
    constant_mse: float
    join: Join
    notes: tuple[str, ...]
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    made_from: Mapping[str, str] = field(metadata=BULK, repr=False)

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save `table` as CSV, JSON Lines or Parquet."""
        save_table(self.table, path, COMPARED_SCORES, inputs=self.made_from.values(), overwrite=overwrite)

    def document(self) -> Document:
        tau = Estimate(self.tau, self.tau_low, self.tau_high, self.n)
        figures = [
            ("Images", f"{self.n:,}"),
            ("Kendall's τ", f"{tau:.3f}"),
            ("Pairs in order", f"{self.pairs_in_order:.1%}"),
            ("Mean squared error", f"{self.mse:.3f}"),
            ("Squared error of a constant", f"{self.constant_mse:.3f}"),
        ]
        key = "Brackets hold the 95% interval." if tau.has_interval else f"An interval needs {MIN_ROWS} images."
        blocks = [
            Figures(figures),
            Notes([f"τ is 1 for the same order, and 0 for chance. {key}"]),
            self._scatter(),
            self._misses(),
        ]
        lead = {
            "better": "The predictions rank these images better than chance.",
            "worse": "The predictions rank these images backwards. Is higher harder in both tables?",
            "unclear": "These images do not show whether the predictions rank better than chance.",
        }[tau.verdict]
        return Document("Predicted scores beside human ones", blocks, lead, self.notes, self.made_from)

    def _scatter(self) -> Section:
        shown = self.table.sample(min(self.n, _MOST_POINTS), seed=0)
        points = Points(shown["human"], shown["predicted"])
        chart = Chart("Each image's two scores.", Axis("Human score"), Axis("Predicted score"), [points], height=360)
        sampled = [f"A random {shown.height:,} of the {self.n:,} images are drawn."] if shown.height < self.n else []
        return Section("Each image", [chart, Notes(sampled, detail=True)])

    def _misses(self) -> Section:
        """By rank, since the two tables need not share a scale."""
        ours, theirs = ((pl.col(name).rank() - 1) * 100 / (self.n - 1) for name in ("predicted", "human"))
        ranks = self.table.select("image", ours, theirs).with_columns(gap=pl.col("human") - pl.col("predicted"))
        header, sections = ("Image", "Predicted percentile", "Human percentile"), []
        for title, sign in (("Harder than predicted", 1), ("Easier than predicted", -1)):
            worst = ranks.filter(sign * pl.col("gap") > 0).sort(-sign * pl.col("gap"), "image").head(_MISSES)
            rows = [(image, f"{predicted:.0f}", f"{human:.0f}") for image, predicted, human, _ in worst.iter_rows()]
            sections.append(Section(title, [Table(header, rows, detail=True)]))
        return Section("The widest disagreements", sections)


def evaluate(predicted: Scores, human: Scores) -> Evaluation:
    """Measure how well one score table ranks the images of another.

    Args:
        predicted: The scores to judge: anything that `read_scores` takes, or its result.
        human: The scores to judge them by, likewise.

    Returns:
        The agreement, over the images that have a score in both.

    Example:
        >>> result = howhard.evaluate({"a": 1, "b": 3, "c": 2}, {"a": 1, "b": 2, "c": 3})
        >>> round(result.tau, 2), result.n
        (0.33, 3)
    """
    predicted, human = read_scores(predicted), read_scores(human)
    own, join = human.join(human), predicted.join(human, f"the images in {human.source}")
    both = np.intersect1d(join.scored, own.scored)
    ours, theirs = join.scores[both], human.scores[both]
    require_order(ours, predicted.source)
    require_order(theirs, human.source)
    tau = tau_estimate(ours, theirs)
    unscored = [f"{human.failed:,} of the rows in {human.source} have no score."] if human.failed else []
    return Evaluation(
        tau=tau.value,
        tau_low=tau.low,
        tau_high=tau.high,
        n=tau.n,
        pairs_in_order=pairs_in_order(ours, theirs),
        mse=mean_squared_error(ours, theirs),
        constant_mse=mean_squared_error(float(theirs.mean()), theirs),
        join=join,
        notes=tuple(dict.fromkeys((*human.reading_notes, *join.notes, *unscored))),
        table=pl.DataFrame({"image": human.frame["image"][both], "predicted": ours, "human": theirs}),
        made_from={"Predicted": predicted.source, "Human": human.source},
    )
