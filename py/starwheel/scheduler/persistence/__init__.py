"""Carries the scheduler's state to storage, and reads its history back."""
