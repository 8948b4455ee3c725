"""The first files of a project: what it is built with, and the texts that follow from that."""
