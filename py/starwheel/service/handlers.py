"""Loads the operator's Python into this process."""

import logging
import sys
from pathlib import Path
from types import ModuleType

from starwheel.errors import Refused
from starwheel.model.checks import error_text
from starwheel.model.reasons import Problem, Reason

_MODULE = "starwheel_handlers"  # As in a tab.

log = logging.getLogger(__name__)


def load_handlers(path: Path) -> Reason | None:
    """Refused if it is not Python. If it raises, the other jobs still run, and this returns the problem."""
    try:
        code = compile(path.read_bytes(), path, "exec", dont_inherit=True)
    except OSError as error:
        raise Refused(f"Cannot read the handlers file {path}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        raise Refused(f"The handlers file {path} is not valid Python: {error}") from None
    module = sys.modules[_MODULE] = ModuleType(_MODULE)
    module.__file__ = str(path.absolute())
    sys.path.append(str(path.absolute().parent))
    try:
        exec(code, vars(module))
    except (Exception, SystemExit) as error:
        log.exception("The handlers file raised")
        return Problem.HANDLERS_RAISED(error=error_text(error))
    return None
