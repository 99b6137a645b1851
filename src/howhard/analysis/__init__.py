"""Explain difficulty from annotations and simple image measures."""
