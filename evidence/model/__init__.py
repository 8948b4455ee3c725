"""Frozen records, the rules that derive verdicts from them, and their one converter."""
