"""The `replay` kind: recorded decisions on whether two review findings are one problem."""
