"""Moved to `howhard.data.splits`, until its callers follow."""

from howhard.data.splits import SPELLINGS, SPLITS, same_subset, split_of

__all__ = ["SPELLINGS", "SPLITS", "same_subset", "split_of"]
