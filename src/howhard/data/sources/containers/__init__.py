"""Files that hold many images. `kinds` lists them, and each kind is one module with a `walk`."""
