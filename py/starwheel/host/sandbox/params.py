"""Reading a request's parameters, and JSON-RPC's errors."""

from base64 import b64decode
from collections.abc import Callable
from typing import Any, TypeVar

from starwheel.host.sandbox.engine import Json

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

T = TypeVar("T")


class RpcError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def param(params: Json, name: str, kind: type[T], default: T | None = None) -> T:
    value = default if params.get(name) is None else params[name]
    if not isinstance(value, kind):
        raise RpcError(INVALID_PARAMS, f"{name} is missing or has the wrong type")
    return value


def decoded(read: Callable[[bytes], T], text: Any, message: str) -> T:
    try:
        return read(b64decode(text, validate=True))
    except Exception:  # the XDR library raises many kinds
        raise RpcError(INVALID_PARAMS, message) from None
