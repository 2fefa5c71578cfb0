"""Longer searches for faults than the tests make: fresh seeds, and damaged input."""
