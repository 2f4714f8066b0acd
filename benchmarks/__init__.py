"""Benchmarks of sgl against baselines. docs/results.md explains how to run them."""
