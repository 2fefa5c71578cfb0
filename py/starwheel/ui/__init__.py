"""The dashboard. It reads a client's state, and does everything else by sending it requests."""
