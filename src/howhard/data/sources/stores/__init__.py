"""Where files lie, other than on this machine."""
