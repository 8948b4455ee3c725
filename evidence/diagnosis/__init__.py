"""The checks of `evidence doctor`. None writes to the project, or makes a key."""
