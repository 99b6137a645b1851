"""Thin wrappers for other frameworks."""
