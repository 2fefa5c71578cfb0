"""What runs on the operator's machine under CPython: command line, site build, server, sandbox."""
