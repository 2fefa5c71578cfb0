"""The service's log: a line for each run and each problem, with no secret, and never in a job's way."""

import json
import logging
import os
import queue
import re
import threading
from contextlib import suppress
from typing import Any, Literal

from starwheel.model.life import TROUBLE
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.model.spending import amount_paid
from starwheel.model.state import State
from starwheel.monitoring.digests import without_arguments
from starwheel.schedules import to_iso
from starwheel.service.config import Config
from starwheel.service.redaction import Redactor

Form = Literal["text", "json"]

MAX_WAITING_LINES = 30_000
_MAX_TEXT = 20_000
_FLUSH_S = 2
_STDERR = 2
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_NEEDS_NO_QUOTES = re.compile(r"[\w@.:+-]+")

log = logging.getLogger(__name__)


def set_up_logging(form: Form, config: Config) -> None:
    """For every logger, to stderr. An `os._exit` needs `logging.shutdown` first, for the last lines."""
    handler = _Spool()
    handler.setFormatter(_Lines(form, Redactor([*config.urls.values(), *config.apprise.values()])))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    for talkative in ("aiohttp.access", "apprise"):
        logging.getLogger(talkative).setLevel(logging.WARNING)
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_failure


def log_run(run: Run) -> None:
    fields = {
        "app": run.app,
        "job": run.name,
        "run": str(run.id),
        "scheduled": to_iso(run.at),
        "outcome": run.state,
        "times": run.count if run.count > 1 else None,
        "retry": run.round or None,
        "late_ms": run.lateness,
        "paid": amount_paid(run) or None,
        "hash": (run.tally.hash or None) if run.tally else None,
        "fee_stroops": run.tally.fee if run.tally else None,
        "cause": without_arguments(run.cause) if run.cause else None,
    }
    level = logging.WARNING if run.state in TROUBLE or run.state == "asking" else logging.INFO
    log.log(level, "run", extra={"starwheel": fields})


def log_problems(state: State) -> None:
    """From now on, as they come and go."""
    known: dict[str, Reason] = {}

    def compare() -> None:
        nonlocal known
        before, known = known, state.problems
        for source, problem in known.items():
            if before.get(source) != problem:
                log.warning("problem", extra={"starwheel": {"source": source, "cause": str(problem)}})
        for source in before.keys() - known.keys():
            log.info("problem over", extra={"starwheel": {"source": source}})

    state.subscribe(compare)


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_type is not SystemExit:
        log.error("A thread has raised.", exc_info=failure.exc_value)


class _Lines(logging.Formatter):
    def __init__(self, form: Form, redacted: Redactor) -> None:
        super().__init__()
        self._form = form
        self._redacted = redacted

    def format(self, record: logging.LogRecord) -> str:
        time, message = to_iso(int(record.created * 1_000)), self._clean(_message_of(record))
        given: dict[str, Any] = getattr(record, "starwheel", {})
        fields = {name: self._clean(value) for name, value in given.items() if value is not None}
        trace = self._clean(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._form == "json":
            head = {"time": time, "level": record.levelname.lower(), "logger": record.name}
            return json.dumps(head | {"message": message} | fields | ({"traceback": trace} if trace else {}))
        words = [time, record.levelname, message, *(f"{name}={_quoted(fields[name])}" for name in fields)]
        lines = [" ".join(words), *(f"  | {line}" for line in trace.splitlines())]
        return "\n".join(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], line) for line in lines)

    def _clean(self, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = self._redacted(value)
        return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT // 2]}…{text[-_MAX_TEXT // 2 :]}"


def _message_of(record: logging.LogRecord) -> str:
    """Left to `logging`, a mistake in the call would go to stderr with its arguments as they are."""
    try:
        return record.getMessage()
    except Exception as error:
        return f"{record.pathname}:{record.lineno} could not log: {error}"


def _quoted(value: object) -> str:
    return str(value) if _NEEDS_NO_QUOTES.fullmatch(str(value)) else json.dumps(value, ensure_ascii=False)


class _Spool(logging.Handler):
    """Only its own thread writes. What cannot wait or cannot be written is counted, and owned up to later."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: queue.Queue[str | threading.Event] = queue.Queue()
        self._unqueued = 0  # Each count has one thread that writes it.
        self._unwritten = 0
        threading.Thread(target=self._write_all, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._waiting.qsize() < MAX_WAITING_LINES:
            self._waiting.put(self.format(record))
        else:
            self._unqueued += 1

    def flush(self) -> None:
        self._waiting.put(written := threading.Event())
        written.wait(_FLUSH_S)

    def _write_all(self) -> None:
        admitted = 0
        while True:
            line = self._waiting.get()
            if isinstance(line, threading.Event):
                line.set()
                continue
            if (lost := self._unqueued + self._unwritten - admitted) and self._write(self._notice(lost)):
                admitted += lost
            self._unwritten += not self._write(line)

    def _notice(self, lost: int) -> str:
        message = f"Lines of this log were lost, since it was blocked or full: {lost:,}."
        return self.format(log.makeRecord(log.name, logging.WARNING, "", 0, message, (), None))

    def _write(self, line: str) -> bool:
        # Not through `sys.stderr`, whose lock a blocked write would hold against everybody else.
        data = f"{line}\n".encode(errors="backslashreplace")
        with suppress(OSError):
            while data:
                data = data[os.write(_STDERR, data) :]
        return not data
