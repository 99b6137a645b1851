"""One module for each format of annotations. `formats` lists them."""
