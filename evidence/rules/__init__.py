"""Pure rules: a record's verdict, and its comparison with a baseline or another run."""
