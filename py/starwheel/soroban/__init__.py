"""Contract calls: from an order to a proven outcome.

`submission.submitter.Submitter` makes calls, and `inspector.Inspector` only looks.
"""
