"""A record against its baseline. The verifier repeats this, so it lives in the model."""

from evidence.model.comparison import compare

__all__ = ["compare"]
