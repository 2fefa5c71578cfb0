"""Seeing a call through to its outcome, at most once. `submitter.Submitter` is the way in."""
