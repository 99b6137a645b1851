"""Read, decode and score one image. Each worker does all three, so they overlap across cores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from howhard.copies.fingerprint import fingerprint_of, shipped_projection
from howhard.core.errors import ImageError, UsageError
from howhard.core.limits import MAX_PIXELS
from howhard.core.parallel import Item, Output, thread_map
from howhard.data.images.decoder import DECODER_VERSION, Pixels
from howhard.data.sources.refs import ImageRef, is_named_by_place
from howhard.models.model import Model
from howhard.networks.spec import wants_full_precision
from howhard.scoring.heatmaps import write_heatmap
from howhard.scoring.previews import Previews
from howhard.scoring.rows import COLUMNS, Row

_SPARE_THREADS = 2


@dataclass(frozen=True)
class Scorer:
    model: Model
    heatmaps: Path | None = None
    max_pixels: int = MAX_PIXELS
    previews: Previews | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        # Heat maps have names of their own, so they replace nothing but each other.
        if self.heatmaps and not (nearest := _nearest_existing(self.heatmaps)).is_dir():
            raise UsageError(f"Cannot write heat maps in {self.heatmaps}: {nearest} is not a folder.")

    @property
    def settings(self) -> str:
        """All but the image that decides a row."""
        parts = (self.model.id, DECODER_VERSION, wants_full_precision(), self.heatmaps, self.max_pixels)
        return repr((*parts, shipped_projection().tag, *COLUMNS))

    def rows(self, refs: Iterable[ImageRef], workers: int | None) -> Iterator[Row]:
        return self.on_threads(self, refs, workers, lambda ref: ref.weight())

    def on_threads(
        self, work: Callable[[Item], Output], items: Iterable[Item], workers: int | None, weigh: Callable[[Item], int]
    ) -> Iterator[Output]:
        if workers is None:
            return thread_map(work, items, self.model.workers, bytes_of=weigh, spare=_SPARE_THREADS)
        return thread_map(work, items, workers, bytes_of=weigh)

    def __call__(self, ref: ImageRef) -> Row:
        try:
            return self.row_of(ref, ref.load())
        except ImageError as error:
            return self.failed_row(ref, error)

    def row_of(self, ref: ImageRef, pixels: Pixels) -> Row:
        result = self.model.predict(pixels, heat=self.heatmaps is not None, max_pixels=self.max_pixels)
        heatmap = None
        if self.heatmaps is not None and result.heat is not None:
            heatmap = write_heatmap(result.picture, result.heat, ref.id, self.heatmaps)
        if self.previews is not None and not is_named_by_place(ref):
            self.previews.offer(ref.id, result.score, result.picture)
        return Row(
            image=ref.id,
            score=_rounded(result.score),
            percentile=round(result.percentile, 2),
            low=_rounded(result.low),
            high=_rounded(result.high),
            note=" ".join(result.notes) or None,
            model=self.model.id,
            heatmap=heatmap,
            fingerprint=fingerprint_of(self.model, result.embedding),
        )

    def failed_row(self, ref: ImageRef, error: ImageError) -> Row:
        return Row(image=ref.id, status=error.status, note=str(error), model=self.model.id)


def _nearest_existing(path: Path) -> Path:
    return next(filter(Path.exists, (path, *path.absolute().parents)))


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")
