"""Scripts for whoever maintains howhard."""
