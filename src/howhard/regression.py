"""Fit ridge regression, kernel ridge regression or ν-SVR, and keep only a compact function."""
