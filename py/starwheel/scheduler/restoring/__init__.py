"""Puts a full backup into a state that may have jobs, history and settings of its own."""
