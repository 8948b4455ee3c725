"""Frozen data classes, and the converter that reads and writes them."""
