"""The operator's own Python file."""

from pathlib import Path

from starwheel.errors import Refused
from starwheel.host.site import bytecode, runtime

FILE_NAME = "starwheel_handlers.py"


def read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refused(f"cannot read the handlers file {path}: {error.strerror}") from error


def read_checked(path: Path) -> bytes:
    source = read(path)
    try:
        compile(source, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError):
        _check_with_pyodide(path, source)  # slower, but it knows newer syntax than this Python may
    return source


def _check_with_pyodide(path: Path, source: bytes) -> None:
    stdlib = runtime.folder() / runtime.STDLIB
    try:
        bytecode.compiled({"handlers": {FILE_NAME: source}}, stdlib)
    except Refused as refusal:
        raise Refused(str(refusal).replace(f"/lib/handlers/{FILE_NAME}", str(path))) from refusal
