"""Builds the models that ship in the package. Run `python -m recipe --help`."""
