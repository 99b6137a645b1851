"""Limits that both the library and the command's help must know, without importing anything heavy."""

MAX_PIXELS = 300_000_000
