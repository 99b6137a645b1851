"""Whatever holds images, as a stream of references.

The way goes down once: `finder` takes what the user gave, `locations` says where a name leads, a store holds the file,
and a container's module lists the images in it. `refs` is what they all yield.
"""
