"""Take out of the answers what other columns explain, by a regression with a random effect for each image.

A column that varies within images, as `present` does in our studies, is judged there. One that is fixed for an image,
as set size often is, is judged between images.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from howhard.core.errors import UsageError

COVARIATE = "adjust:"
"""What stands before the header of a column that the user named."""
MAX_CATEGORIES = 50

_MIN_VALUES_FOR_CURVE = 9
_CUBIC_KNOTS = np.array([0, 0, 0, 0, 0.1, 0.5, 1, 1, 1, 1])
# The variance of noise over that of images. It is near 1 in real logs; another value costs precision, and adds no bias.
_IMAGE_PENALTY = 1.0
# Enough to settle columns that repeat one another.
_TERM_PENALTY = 1e-6


def adjust(answers: pl.DataFrame, covariates: Sequence[str], outcomes: Sequence[str]) -> pl.DataFrame:
    """The `outcomes` as they would be if every trial had the average `covariates`."""
    if not covariates:
        return answers
    from scipy import sparse
    from scipy.sparse.linalg import spsolve

    images, terms = _levels(answers["image"]), sparse.hstack([_terms(answers[name]) for name in covariates], "csr")
    design, values = sparse.hstack([images, terms], "csr"), answers.select(outcomes).to_numpy()
    penalties = np.repeat([_IMAGE_PENALTY, _TERM_PENALTY], [images.shape[1], terms.shape[1]])
    # With the images first, the factors are as sparse as the equations.
    effects = spsolve(design.T @ design + sparse.diags_array(penalties), design.T @ values, permc_spec="NATURAL")
    explained = (terms @ effects[images.shape[1] :]).reshape(values.shape)
    return answers.with_columns(pl.DataFrame(values - explained + explained.mean(0), list(outcomes), orient="row"))


def _terms(column: pl.Series) -> Any:
    """A smooth curve for a column of many numbers, and otherwise a level for each value."""
    if column.dtype.is_float() and column.drop_nulls().n_unique() >= _MIN_VALUES_FOR_CURVE:
        from scipy.interpolate import BSpline

        # Ranks spread the knots over the trials, and tame far-out values.
        places = (column.rank() / column.count()).fill_null(0.5).to_numpy()
        return BSpline.design_matrix(places, _CUBIC_KNOTS, 3)
    if column.n_unique() > MAX_CATEGORIES:
        raise UsageError(
            f"Column '{column.name.removeprefix(COVARIATE)}' has {column.n_unique():,} different values, which "
            f"are not all numbers. `adjust=` takes numbers, or up to {MAX_CATEGORIES} categories."
        )
    return _levels(column)


def _levels(column: pl.Series) -> Any:
    from scipy import sparse

    level = column.to_physical().rank("dense").fill_null(0).to_numpy()
    return sparse.csr_array((np.ones(len(level)), (np.arange(len(level)), level)))
