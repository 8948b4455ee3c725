"""Self-contained pages: one for a packet, and one for the history."""
