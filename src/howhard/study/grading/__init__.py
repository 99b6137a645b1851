"""From trials to a score table."""
