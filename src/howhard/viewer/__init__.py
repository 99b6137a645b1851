"""The score page, served on loopback for a table of any size."""
