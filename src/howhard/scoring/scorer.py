"""Read, decode and score one image. Each worker does all three, so they overlap across cores."""

from dataclasses import dataclass
from pathlib import Path

from howhard.core.errors import ImageError
from howhard.core.limits import MAX_PIXELS
from howhard.data.sources.refs import ImageRef
from howhard.models.model import Model
from howhard.scoring.heatmaps import write_heatmap
from howhard.scoring.rows import Row


@dataclass(frozen=True)
class Scorer:
    model: Model
    heatmaps: Path | None = None
    max_pixels: int = MAX_PIXELS

    def __post_init__(self) -> None:
        # Load now, so that a bad set-up fails before any image is read.
        _ = self.model.networks

    def __call__(self, ref: ImageRef) -> Row:
        try:
            result = self.model.predict(ref.load(), heat=self.heatmaps is not None, max_pixels=self.max_pixels)
        except ImageError as error:
            return Row(image=ref.id, status=error.status, note=str(error), model=self.model.id)
        heatmap = None
        if self.heatmaps is not None and result.heat is not None:
            heatmap = write_heatmap(result.picture, result.heat, ref.id, self.heatmaps)
        return Row(
            image=ref.id,
            score=_rounded(result.score),
            percentile=round(result.percentile, 2),
            low=_rounded(result.low),
            high=_rounded(result.high),
            note=" ".join(result.notes) or None,
            model=self.model.id,
            heatmap=heatmap,
        )


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
