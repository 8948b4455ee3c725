"""Gathers what `trust.gate` decides on, from git, the tree and the archive."""
