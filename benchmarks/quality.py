"""Check a model on the val photographs: robustness, intervals, the unfamiliar-image note, and heat maps."""

import argparse
import string
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

import howhard
from benchmarks.spoiled import saved
from howhard.core.parallel import thread_map
from howhard.core.statistics import Floats, kendall_tau, mean_estimate
from howhard.data.images.decoder import decode
from howhard.data.tables.scores import ScoreTable
from howhard.models.calibration import narrowest_bounds
from howhard.models.model import UNFAMILIAR_NOTE, Model
from howhard.reproduce.data import PaperData
from howhard.training.examples import Examples
from recipe.shipped import fit_accurate

_GRID = 16
_REMOVED_CELLS = 51  # A fifth of the picture.


CHANGES: dict[str, Callable[[Image.Image], Image.Image | bytes]] = {
    "mirrored": ImageOps.mirror,
    "saved again at JPEG quality 60": lambda image: saved(image, "JPEG", quality=60),
    "enlarged three times": lambda image: saved(ImageOps.scale(image, 3), "JPEG", quality=90),
}


def robustness(model: Model, pictures: Sequence[Image.Image], scores: Floats) -> Iterator[tuple[str, str]]:
    for name, change in CHANGES.items():
        changed = howhard.score(map(change, pictures), model=model).scores
        yield f"τ with its own scores, {name}", f"{kendall_tau(changed, scores):.3f}"


def intervals(table: ScoreTable, human: Floats) -> Iterator[tuple[str, str]]:
    low, high = (table.frame[bound].to_numpy() for bound in ("low", "high"))
    covered = (low <= human) & (human <= high)
    thirds = np.array_split(np.argsort(table.scores), 3)
    for name, rows in zip(("easy", "middle", "hard"), thirds, strict=True):
        yield f"The 80% interval's coverage, {name} third", f"{covered[rows].mean():.1%}"
    yield "Its mean width", f"{np.mean(high - low):.3f}"
    yield "The width of the narrowest constant interval", f"{np.ptp(narrowest_bounds(human - table.scores)):.3f}"


def strange_images(kind: str, count: int) -> Iterator[Image.Image]:
    """Simulated blank frames, noise, or pages of text."""
    random = np.random.default_rng(0)
    for number in range(count):
        width, height = random.integers(200, 900, 2).tolist()
        if kind == "blank":
            colour = random.integers(256, size=3) if number % 2 else [255 * number // max(count - 2, 1)] * 3
            yield Image.new("RGB", (width, height), tuple(map(int, colour)))
        elif kind == "noise":
            values = random.normal(128, random.uniform(15, 90), (height, width, random.choice([1, 3])))
            yield Image.fromarray(values.clip(0, 255).astype(np.uint8).squeeze())
        else:
            paper, ink = ("white", "black") if number % 4 else ("black", "white")
            page, size = Image.new("RGB", (width, height), paper), int(random.integers(9, 28))
            letters = list(string.ascii_lowercase + " " * 6)
            lines = ("".join(random.choice(letters, 2 * width // size - 8)) for _ in range(height // size))
            ImageDraw.Draw(page).multiline_text((16, 16), "\n".join(lines), ink, ImageFont.load_default(size))
            yield page


def unfamiliar(model: Model, val: ScoreTable, count: int, folders: Sequence[Path]) -> Iterator[tuple[str, str]]:
    sources = {f"simulated {kind}": strange_images(kind, count) for kind in ("blank", "noise", "text")}
    tables = {
        name: howhard.score(source, model=model) for name, source in (sources | {f.name: f for f in folders}).items()
    }
    for name, table in ({"val": val} | tables).items():
        share = np.mean([UNFAMILIAR_NOTE in (row["note"] or "") for row in table if row["score"] is not None])
        yield f"Given the note: {name} ({len(table):,})", f"{share:.1%}"


def removal(model: Model, pictures: Sequence[Image.Image]) -> Iterator[tuple[str, str]]:
    """How far the score falls when a fifth of the picture is filled with its mean colour."""
    offsets = np.abs(np.arange(_GRID) - (_GRID - 1) / 2) ** 2

    def falls(numbered: tuple[int, Image.Image]) -> list[float]:
        number, picture = numbered
        original = model.predict(picture, heat=True)
        edges = picture.convert("L").filter(ImageFilter.FIND_EDGES).resize((_GRID, _GRID), Image.Resampling.BOX)
        priorities = (
            original.heat,
            np.random.default_rng(number).random(_GRID**2),
            -np.add.outer(offsets, offsets),
            edges,
        )
        return [original.score - model.predict(_without(picture, np.asarray(p))).score for p in priorities]

    hottest, *others = np.array(list(thread_map(falls, enumerate(pictures)))).T
    yield "Fall in score without the hottest fifth", f"{mean_estimate(hottest)}"
    for name, other in zip(("a random fifth", "the centre", "the densest edges"), others, strict=True):
        yield f"… more than without {name}, by", f"{mean_estimate(hottest - other)}"


def _without(picture: Image.Image, priority: np.ndarray) -> Image.Image:
    chosen = np.zeros(_GRID**2, np.uint8)
    chosen[np.argsort(priority.ravel())[-_REMOVED_CELLS:]] = 255
    mask = Image.fromarray(chosen.reshape(_GRID, _GRID)).resize(picture.size, Image.Resampling.NEAREST)
    return Image.composite(picture.resize((1, 1), Image.Resampling.BOX).resize(picture.size), picture, mask)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--sample", type=int, default=300, help="val photographs that are changed and scored again")
    parser.add_argument("--also", type=Path, nargs="*", default=[], help="folders in which to count the note")
    options = parser.parse_args(arguments)
    data = PaperData(options.data)
    model = howhard.load_model(options.model)
    if options.model == "accurate":  # The shipped head has seen val.
        model = fit_accurate(data, data.train, howhard.load_model("fast"))
    val = data.examples(data.val)
    table = score_from_features(model, val.with_features(model.extractors, "auto", None))
    sample = np.random.default_rng(0).permutation(len(val.refs))[: options.sample]
    pictures = [decode(val.refs[at].load()).image for at in sample]
    print(f"| Check | {options.model} |\n| --- | --- |")
    for checks in (
        intervals(table, val.human),
        unfamiliar(model, table, max(2, options.sample // 6), options.also),
        robustness(model, pictures, howhard.score(pictures, model=model).scores),
        removal(model, pictures),
    ):
        for name, figure in checks:
            print(f"| {name} | {figure} |", flush=True)


def score_from_features(model: Model, examples: Examples) -> ScoreTable:
    """The same numbers as scoring gives, from cached features."""
    columns = np.array([model.calibration.apply(raw) for raw in model.raw_outputs(examples.features)])
    pictures = (decode(ref.load()).image for ref in examples.refs)
    flags = map(model.familiarity.is_unfamiliar, pictures, examples.features)
    notes = pl.Series([UNFAMILIAR_NOTE if flag else None for flag in flags], dtype=pl.String)
    return ScoreTable(pl.DataFrame(columns, ["score", "percentile", "low", "high"]).with_columns(note=notes))


if __name__ == "__main__":
    main()
