"""Freely licensed photographs that our dependencies ship, for the demo."""

from importlib.util import find_spec
from pathlib import Path

# Package, folder and names. scikit-image's are CC0 or public domain; scikit-learn's are CC BY 2.0.
_SAMPLES = (
    ("sklearn", "datasets/images", ("china.jpg", "flower.jpg")),
    ("skimage", "data", ("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg")),
)


def sample_photographs() -> list[Path]:
    """Seven with the `demo` extra, and two without."""
    return [
        Path(spec.origin).parent / folder / name
        for package, folder, names in _SAMPLES
        if (spec := find_spec(package)) and spec.origin
        for name in names
    ]
