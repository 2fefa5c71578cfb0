"""One module per command. Its docstring is its help.

Each has `add_arguments(parser)` and `run(args)`, which may be async. All are imported at every start, so
`run` imports what is slow.
"""
