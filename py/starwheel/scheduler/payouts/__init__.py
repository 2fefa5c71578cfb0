"""Paying tokens: whether a list can be paid, waiting until it can, and a handler's own payments."""
