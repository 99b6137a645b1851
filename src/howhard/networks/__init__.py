"""Images to named arrays: networks, their runtimes, and the cache."""
