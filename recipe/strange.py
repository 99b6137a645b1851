"""Tell documents, diagrams, screenshots and micrographs from everyday photographs, by the student's features."""

import string
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps
from sklearn.linear_model import LogisticRegression

from howhard.core.statistics import Floats
from recipe.spoiling import spoil

Describe = Callable[[Image.Image], Floats]

_GROUPS = (
    ("screenshots", "diagrams", "plots"),
    ("receipts", "handwriting", "simulated writing"),
    ("icons", "simulated shapes"),
    ("cells", "membranes", "simulated specimens"),
    ("blood", "tissue"),
)
_PHOTOGRAPHS_FOR_EACH_VIEW = 12
_FALSE_ALARMS_FOR_EACH_GROUP = 0.001
_SIDE = 256


def fit_alarms(
    describe: Describe, photographs: Sequence[Image.Image], strange: Mapping[str, Sequence[Image.Image]], seed: int = 0
) -> Floats:
    """A row of weights, ending in a bias, for each group of kinds. Its level is set on other photographs."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(photographs))
    usual = np.stack([describe(_varied(photographs[at], random, is_photograph=True)) for at in order[::2]])
    held_out = np.stack([describe(photographs[at]) for at in order[1::2]])
    centre, spread = usual.mean(0), usual.std(0) + 0.1 * usual.std(0).mean()
    rows = []
    for kinds in _GROUPS:
        views = (
            _varied(_example(kind, strange, random), random, is_photograph=False)
            for kind in kinds
            if kind in strange or kind in _SIMULATED
            for _ in range(len(usual) // _PHOTOGRAPHS_FOR_EACH_VIEW + 1)
        )
        if unusual := list(map(describe, views)):
            labels = np.arange(len(usual) + len(unusual)) >= len(usual)
            standard = (np.vstack([usual, unusual]) - centre) / spread
            weights = LogisticRegression(C=0.003, class_weight="balanced").fit(standard, labels).coef_[0] / spread
            rows.append([*weights, -np.quantile(held_out @ weights, 1 - _FALSE_ALARMS_FOR_EACH_GROUP)])
    return np.array(rows, np.float32)


def _example(kind: str, strange: Mapping[str, Sequence[Image.Image]], random: Generator) -> Image.Image:
    return _SIMULATED[kind](random) if kind in _SIMULATED else strange[kind][int(random.integers(len(strange[kind])))]


def _varied(image: Image.Image, random: Generator, is_photograph: bool) -> Image.Image:
    """Photographs are cropped, greyed and a little spoiled too, so that none of those is taken for the sign."""
    extent = np.array(image.size) * (1 - (0.4 if is_photograph else 0.8) * random.random() ** 2)
    start = random.random(2) * (image.size - extent)
    image = image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, (*start, *np.minimum(start + extent, image.size)))
    if random.random() < 0.25:
        image = image.convert("L").convert("RGB")
    if not is_photograph and random.random() < 0.4:  # Stains and themes come in any colour.
        image = Image.merge("RGB", [image.getchannel(int(at)) for at in random.permutation(3)])
    if not is_photograph and random.random() < 0.15:
        image = ImageOps.invert(image)
    return spoil(image, 0.3 * random.random(), random) if random.random() < 0.2 else image


def _clouds(random: Generator, detail: int) -> Floats:
    """A smooth random field, with a spread of about one."""
    coarse = Image.fromarray(random.standard_normal((detail, detail), np.float32))
    return np.asarray(coarse.resize((_SIDE, _SIDE), Image.Resampling.BICUBIC))


def _photographed(ink: Image.Image, random: Generator) -> Image.Image:
    """Marks on a ground that is unevenly lit, a little out of focus, and grainy."""
    marks = np.asarray(ink.filter(ImageFilter.GaussianBlur(random.uniform(0.3, 3) ** 1.2))) / 255
    ground, mark = random.uniform(20, 240, (2, 1)) + random.normal(0, 25, (2, 3)) * (random.random() < 0.4)
    light = random.uniform(0, 18) * _clouds(random, 3)
    grain = random.uniform(0, 8) * _clouds(random, int(random.integers(8, 200)))
    uneven = light + grain
    pixels = ground + marks[..., None] * (mark - ground) + uneven[..., None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _writing(random: Generator) -> Image.Image:
    page, size = Image.new("L", (_SIDE, _SIDE)), int(random.integers(7, 44))
    letters = list(string.ascii_letters + string.digits + "=+()/" + " " * 16)
    lines = "\n".join("".join(random.choice(letters, 2 * _SIDE // size)) for _ in range(_SIDE // size))
    ImageDraw.Draw(page).multiline_text(
        (4, 4), lines, 255, ImageFont.load_default(size), spacing=random.uniform(1, size)
    )
    return _photographed(page.rotate(random.normal(0, 15), Image.Resampling.BILINEAR), random)


def _shapes(random: Generator) -> Image.Image:
    """Flat silhouettes, in one colour or several."""
    distance = np.hypot(*np.mgrid[-1 : 1 : _SIDE * 1j, -1 : 1 : _SIDE * 1j])
    colours = random.integers(256, size=(5, 3)) if random.random() < 0.5 else random.permutation([[0] * 3, [255] * 3])
    levels = _clouds(random, int(random.integers(4, 16))) + 2.5 - 4 * distance
    return Image.fromarray(colours[np.ceil(levels).clip(0, len(colours) - 1).astype(int)].astype(np.uint8))


def _specimens(random: Generator) -> Image.Image:
    """Round bodies, or branching threads."""
    if random.random() < 0.4:
        threads = np.abs(_clouds(random, int(random.integers(3, 12)))) < random.uniform(0.03, 0.2)
        return _photographed(Image.fromarray(threads & (_clouds(random, 5) > -0.4)).convert("L"), random)
    slide, radius = Image.new("L", (_SIDE, _SIDE)), 3 * 20 ** random.random()
    for centre in random.uniform(0, _SIDE, (random.integers(1, 2 + int(200 // radius)), 2)):
        half = radius * random.uniform(0.7, 1.3, 2)
        ImageDraw.Draw(slide).ellipse((*(centre - half), *(centre + half)), int(random.integers(120, 256)))
    return _photographed(slide, random)


_SIMULATED = {"simulated writing": _writing, "simulated shapes": _shapes, "simulated specimens": _specimens}
