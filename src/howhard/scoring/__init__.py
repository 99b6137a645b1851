"""Images to score rows, as a stream."""
