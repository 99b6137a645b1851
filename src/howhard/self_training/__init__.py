"""Grow a labelled set from an unlabelled pool."""
