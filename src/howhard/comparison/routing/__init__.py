"""Divide images between a cheap model and a costly one."""
