"""The adapters of the service, and the one place that wires them to a leader."""
