"""Act on scores: select, slice and route."""
