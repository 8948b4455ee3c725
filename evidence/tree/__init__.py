"""A folder's files as git lists and stores them, hashed into an inventory."""
