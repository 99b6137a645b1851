"""What `train` returns, and its document."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.core.statistics import MIN_ROWS, Estimate
from howhard.data.tables.scores import Join
from howhard.document.blocks import Section, Table, Text
from howhard.document.document import Document, Outcome
from howhard.document.plots import Axis, Chart, Points
from howhard.models.folder import save_model
from howhard.models.model import Model

_MAX_POINTS = 2000


@dataclass(frozen=True)
class Training(Outcome):
    """A model, and how good it is. All figures are from held-out images, one of each group of near-copies.

    Example:
        >>> result = howhard.train("my-photos", "human.csv")  # doctest: +SKIP
        >>> if result.gain.verdict == "better":  # doctest: +SKIP
        ...     result.write("my-model")
    """

    tau: Estimate
    """Kendall's τ between its scores and yours."""
    mse: float
    """Its mean squared error."""
    constant_mse: float
    """The error of always answering the training scores' mean."""
    shipped_tau: Estimate
    """The τ of the shipped `fast` model, on the same images."""
    gain: Estimate
    """This model's τ less the shipped one's, paired."""
    verdict: str
    """The finding, in a sentence."""
    fitted_on: int
    """The images behind the final fit."""
    failed: int = field()
    """Images that could not be read."""
    join: Join
    """How the scores were matched to the images."""
    notes: tuple[str, ...]
    """What was left out, and why."""
    output: Path | None
    """The model folder, if one was written."""
    model: Model = field(metadata=BULK, repr=False)
    """Ready for `score`."""
    held_out: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """Each held-out `image`, its `score`, and its `predicted` and `shipped` scores."""
    made_from: Mapping[str, object] = field(metadata=BULK, repr=False, compare=False)
    """The inputs, by role."""

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save the model folder."""
        save_model(self.model, path, overwrite=overwrite, inputs=self.made_from.values())

    def document(self) -> Document:
        rows = [
            ["This model", f"{self.tau}", f"{self.mse:.3f}"],
            ["The shipped model", f"{self.shipped_tau}", ""],
            ["Difference", f"{self.gain:+.3f}", ""],
            ["A constant", "", f"{self.constant_mse:.3f}"],
        ]
        shown = self.held_out.gather_every(1 + self.tau.n // _MAX_POINTS)
        axes = Axis("your score"), Axis("predicted score")
        chart = Chart("Predicted scores against yours", *axes, [Points(shown["score"], shown["predicted"])])
        table = Table(["Predictor", "τ [95% interval]", "MSE"], rows)
        return Document(
            "A model fitted to your scores",
            [
                Section(f"On {self.tau.n:,} held-out images", [table, chart]),
                Text(f"Fitted on {self.fitted_on:,} images.{' To use it:' if self.output else ''}"),
                Text(f"howhard score IMAGES --model {self.output}", "code") if self.output else None,
            ],
            lead=self.verdict,
            notes=self.notes,
            made_from=self.made_from,
        )


def verdict_on(tau: Estimate, gain: Estimate) -> str:
    if tau.n < MIN_ROWS:
        return (
            f"Too few images to judge it: {tau.n} were held out, and an interval takes {MIN_ROWS}. Score more images."
        )
    if not tau.low > 0:
        return "No better than chance: the interval for τ includes 0. More images, or steadier scores, would help."
    return {
        "better": "Better than the shipped model on these images.",
        "worse": "Worse than the shipped model on these images. Use the fast model instead.",
        "unclear": "No better than the shipped model at ranking these images: the difference is within the noise.",
    }[gain.verdict]
