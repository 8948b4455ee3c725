"""The `command` kind: a tool's answers to fixed questions, graded and hashed."""
