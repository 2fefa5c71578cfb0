"""What runs on the operator's machine under CPython: command line, site build, server, sandbox."""

__version__ = "0.2.0"
