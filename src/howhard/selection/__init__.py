"""Choose images by their score."""
