"""Syntax trees of source files, with the layout taken out."""
