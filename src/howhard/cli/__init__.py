"""The howhard command: one small module for each subcommand."""
