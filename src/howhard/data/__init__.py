"""Images, tables, sources and datasets, as users have them."""
