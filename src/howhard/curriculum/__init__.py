"""Learn from easy to hard."""
