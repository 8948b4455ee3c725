"""What behaves differently, by example: old and new code are called with the same inputs."""
