"""Measure difficulty on people."""
