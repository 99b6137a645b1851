"""From a picture to features: prepare its views, run a batch of them, finish. Each runtime is one module."""
