"""A model's features of each image, for programs that search, cluster or plot them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from howhard.core.errors import UsageError, some_of
from howhard.core.files import StrPath
from howhard.core.outputs import Kind, check_output, writing
from howhard.core.progress import Progress
from howhard.core.results import BULK
from howhard.core.statistics import Floats
from howhard.data.sources.finder import Sources, find_images
from howhard.document.blocks import Figures
from howhard.document.document import Document, Outcome
from howhard.models.folder import ModelChoice, load_model
from howhard.networks.extraction import extract_features

_EMBEDDINGS = Kind("a file of embeddings")


@dataclass(frozen=True)
class Embeddings(Outcome):
    """A vector for each image that could be read.

    Example:
        >>> howhard.embed("photos").write("embeddings.npz")
    """

    model: str
    """Whose features they are. Those of different models cannot be compared."""
    n: int
    """The number of images."""
    dimensions: int
    """The length of a vector."""
    failed: int = field()
    """Images that could not be read, and have no vector."""
    notes: tuple[str, ...]
    """Which those were."""
    images: list[str] = field(metadata=BULK, repr=False)
    """Each vector's image, named as in a score table."""
    vectors: Floats = field(metadata=BULK, repr=False, compare=False)
    """Images × dimensions, in `float32`."""

    def write(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Save `image` and `embedding`, as two arrays in an `.npz` file or two columns in a `.parquet` one."""
        check_embeddings_output(path, overwrite=overwrite)
        with writing(path, _EMBEDDINGS, overwrite=overwrite) as scratch, scratch.open("wb") as file:
            if Path(path).suffix.lower() == ".npz":
                np.savez(file, image=np.array(self.images), embedding=self.vectors)
            else:
                pl.DataFrame({"image": self.images, "embedding": self.vectors}).write_parquet(file)

    def document(self) -> Document:
        figures = Figures([("Images", f"{self.n:,}"), ("Dimensions", f"{self.dimensions:,}")])
        return Document("Embeddings", [figures], notes=self.notes, made_from={"Model": self.model})


def embed(
    images: Sources, *, model: ModelChoice = "fast", device: str = "auto", progress: Progress | None = None
) -> Embeddings:
    """The features that a model's head reads, for each image.

    Args:
        images: Anything that `score` takes.
        model: `fast`, `accurate`, a model folder or a loaded model.
        device: Where PyTorch backbones run.
        progress: Called as images are done.

    Returns:
        The vectors, in the images' order.

    Example:
        >>> embeddings = howhard.embed("photos")
        >>> embeddings.vectors.shape == (len(embeddings.images), embeddings.dimensions)
        True
    """
    loaded, refs = load_model(model, device=device), list(find_images(images))
    features = extract_features(refs, loaded.extractors, device=device, progress=progress)
    failures = [f"{refs[at].id} ({error.status})" for at, error in features.failures.items()]
    notes = (f"Images that cannot be read, left out ({len(failures):,}): {some_of(failures)}.",) if failures else ()
    vectors = features.matrix[features.usable]
    names = [refs[at].id for at in features.usable]
    return Embeddings(loaded.id, len(names), vectors.shape[1], len(failures), notes, names, vectors)


def check_embeddings_output(path: StrPath, *inputs: object, overwrite: bool) -> None:
    if Path(path).suffix.lower() not in (".npz", ".parquet"):
        raise UsageError(f"{path}: the name of a file of embeddings must end in .npz or .parquet.")
    check_output(path, _EMBEDDINGS, inputs=inputs, overwrite=overwrite)
