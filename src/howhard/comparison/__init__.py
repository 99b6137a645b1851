"""Compare models by difficulty: slices, mistakes and routing."""
