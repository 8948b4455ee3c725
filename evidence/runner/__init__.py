"""Suites and verified baselines in, records out."""
