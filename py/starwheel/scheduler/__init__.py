"""Decides when each job runs, starts it, and accounts for every due time."""
