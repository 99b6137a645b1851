"""Response-time logs. Each program has a module, and `formats.py` lists them."""
