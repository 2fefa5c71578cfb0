"""A network's events: asking for them, naming their fields, and knowing how far the answer reaches."""
