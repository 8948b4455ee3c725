"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[int, int, str], None]
"""Told how many steps are done, how many there will be, and what is running."""
