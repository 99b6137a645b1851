"""Measure difficulty on people: make a study, serve it, export its trials and score them."""

import lazy_loader

# The names are listed in __init__.pyi, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
