"""What `.evidence/` holds on disk: signers, the ledger, baselines and the archive."""
