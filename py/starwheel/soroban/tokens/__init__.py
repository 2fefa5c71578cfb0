"""What the ledger says of a SEP-41 token. Nothing here signs or sends a transaction."""
