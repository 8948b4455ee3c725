"""Applying an accepted change to the project's own files: the one place that writes to them."""
