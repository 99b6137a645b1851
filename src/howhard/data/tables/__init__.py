"""The one table reader, writer and join."""
