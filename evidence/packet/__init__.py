"""Reading, writing and checking a packet's files."""
