"""Starwheel's log, on the browser's console. Left to itself it would go to stderr, and all be errors."""

import logging

import js


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        write = js.console.error if record.levelno >= logging.ERROR else js.console.warn
        write(self.format(record))


def log_to_console() -> None:
    log = logging.getLogger("starwheel")
    log.addHandler(_Console())
    log.propagate = False
