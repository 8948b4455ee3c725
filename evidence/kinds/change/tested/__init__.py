"""Whether the tests would notice if the change were wrong."""
