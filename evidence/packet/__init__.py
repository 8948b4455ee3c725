"""Inventories, and the reading, writing and checking of a packet's files."""
