"""Model folders: manifest, head, calibration and the shipped weights."""
