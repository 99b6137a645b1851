"""The part of a page in which a table's images are searched, sorted, filtered and enlarged."""
