"""What `route` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from howhard.comparison.comparison import Input, sources_of
from howhard.comparison.routing import report
from howhard.comparison.routing.costs import Costs
from howhard.comparison.routing.mixing import Point
from howhard.comparison.routing.options import Option
from howhard.core.files import StrPath
from howhard.core.results import BULK
from howhard.core.statistics import Estimate
from howhard.data.tables.outputs import save_table, table_kind
from howhard.data.tables.scores import Join
from howhard.document.document import Document, Outcome

ROUTES = table_kind("a table of routes", ("image", "score", "route"))


@dataclass(frozen=True)
class Routing(Outcome):
    """A router beside every other use of its budget. `route` has an example."""

    metric: str
    """`map`, `map50` or `accuracy`."""
    n: int
    """The images that were measured."""
    costs: Costs
    """As given."""
    cheap: Estimate
    """The cheap model alone."""
    costly: Estimate
    """The costly model alone."""
    budget: float
    """The mean cost allowed for an image."""
    method: str
    """What the router goes by: `difficulty`, or a `learned` gain, whose figures are all out of fold."""
    best: str
    """The advice: the key in `options` of the best way within the budget."""
    threshold: float
    """For a `Router`. It is infinite (null in JSON) if one model alone is `best`, and otherwise that of `chosen`."""
    chosen: Point
    """The router at the lowest threshold within the budget."""
    gain: Estimate
    """`chosen.value` less `chosen.random_value`, paired on the same images."""
    verdict: str
    """`better`, `worse` or `unclear`: where the interval of `gain` lies."""
    options: Mapping[str, Option]
    """`cheap`, `costly`, `random`, `cascade` (given confidences), `difficulty`, `learned` (if so) and `oracle`."""
    curve: tuple[Point, ...]
    """The router at each twentieth of the images."""
    random_curve: tuple[tuple[float, float], ...]
    """Cost and value, from all cheap to all costly."""
    random_draws: int
    """Each figure for random routing is the mean of so many."""
    model: Path | None
    """The folder that was learned, for a `Router`."""
    failed_images: int
    """Images that could not be read, and so were not learned from."""
    join: Join | None
    """How the scores were matched to the images. None if none were given."""
    inputs: tuple[Input, ...]
    """What was read, and as which format."""
    notes: tuple[str, ...]
    """What was left out, corrected or assumed."""
    table: pl.DataFrame = field(metadata=BULK, repr=False, compare=False)
    """Each image's `score`, and its `route` under `threshold`: `cheap` or `costly`."""

    @property
    def failed(self) -> int:
        return self.failed_images

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save `table` as CSV, JSON Lines or Parquet."""
        save_table(self.table, path, ROUTES, inputs=sources_of(self.inputs), overwrite=overwrite)

    def document(self) -> Document:
        return report.document(self)
