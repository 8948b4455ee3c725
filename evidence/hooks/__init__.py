"""Judging a coding agent's work when it is about to stop."""
