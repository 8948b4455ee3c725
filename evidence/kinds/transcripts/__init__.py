"""The `transcripts` kind: how often agents search by hand before they use the tool under study."""
