"""The `change` kind: a formatter, a codemod or a patch, judged in a disposable workspace."""
