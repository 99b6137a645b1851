"""Fit a model to images and their scores."""
