"""What the student is taught: the best guess at each photograph's difficulty, and a dense description of it."""

from dataclasses import replace

import numpy as np
import polars as pl
from sklearn.decomposition import PCA

from howhard.core.errors import ImageError
from howhard.core.progress import Progress
from howhard.core.statistics import Floats
from howhard.data.datasets.dataset import Dataset
from howhard.data.images.decoder import decode
from howhard.networks.extraction import iter_arrays
from howhard.networks.network import CELLS
from howhard.networks.naming import backbone_spec
from howhard.training.examples import Examples
from howhard.training.learner import Learner
from recipe.student import SIDE
from recipe.views import Scene

DENSE_BACKBONE = "facebook/dinov2-base"
_DENSE_CHANNELS = 96


def make_scenes(examples: Examples, dataset: Dataset, progress: Progress | None) -> list[Scene]:
    objects = dataset.objects.partition_by("image", as_dict=True)
    scenes = []
    for ref, cells in zip(examples.refs, _dense_targets(examples, progress), strict=True):
        own = objects[ref.id,]
        presence = np.eye(len(dataset.classes))[[dataset.classes.index(label) for label in own["label"]]]
        # People were not asked about objects flagged difficult, but they are still clutter.
        presence *= 1 - 0.5 * own["difficult"].fill_null(False).cast(pl.Float64).to_numpy()[:, None]
        corners = own.select("left", "top", "right", "bottom").to_numpy()
        scenes.append(Scene(decode(ref.load(), SIDE).image, cells, presence, corners))
    return scenes


def teacher_scores(recipe: Learner, examples: Examples, scenes: list[Scene]) -> Floats:
    """The `accurate` recipe, helped by the true boxes, on the images that it was fitted to."""
    true_objects = [np.stack(block) for block in zip(*(scene.objects() for scene in scenes), strict=True)]
    helped = replace(
        examples,
        features=np.hstack([examples.features, *true_objects]),
        blocks=(*examples.blocks, *(block.shape[1] for block in true_objects)),
    )
    return recipe.fit_head(helped).regressor.predict(helped.features)


def _dense_targets(examples: Examples, progress: Progress | None) -> list[Floats]:
    grids = []
    for arrays in iter_arrays(examples.refs, backbone_spec(DENSE_BACKBONE, pooling="cells"), progress=progress):
        if isinstance(arrays, ImageError):
            raise arrays
        grids.append(arrays[CELLS])
    sample = np.concatenate([grid.reshape(-1, grid.shape[-1]) for grid in grids[::8]], dtype=np.float32)
    pca = PCA(min(_DENSE_CHANNELS, len(sample)), svd_solver="covariance_eigh").fit(sample)
    # Half-way to whitening: weak components count for more, but not as much as strong ones.
    projection = pca.components_.T / pca.explained_variance_**0.25 / np.sqrt(np.sqrt(pca.explained_variance_).mean())
    return [((grid - pca.mean_) @ projection).astype(np.float32) for grid in grids]
