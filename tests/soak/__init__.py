"""The soak test: 1,000 jobs in a hidden tab under faults, then a reconciliation with the ledger."""
