"""Learn from easy to hard."""

DEFAULT_BACKBONE = "facebook/dinov2-small"
