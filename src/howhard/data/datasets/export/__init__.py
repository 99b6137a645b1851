"""Write a dataset, or part of one, for other programs."""
