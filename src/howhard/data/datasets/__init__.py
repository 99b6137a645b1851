"""Annotated image sets, read into one type."""
