"""Boxes from image-level labels."""
