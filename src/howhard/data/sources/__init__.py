"""Whatever holds images, as a stream of references."""
