"""Signing, and the decisions that signatures stand for."""
