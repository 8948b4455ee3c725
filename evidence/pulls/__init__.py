"""Pull requests: their packets from GitHub, and their branches from git."""
