"""Score on a Ray cluster."""
