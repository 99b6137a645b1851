"""Timings and experiments. Run each as `python -m benchmarks.NAME`."""
