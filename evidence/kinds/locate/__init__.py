"""The `locate` kind: a suggester of where a change belongs, and a bench for its accuracy."""
