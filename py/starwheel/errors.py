"""The errors whose messages are written for the operator.

A `cause` is text, or a `Reason` where a program may need to tell it from others.
"""


class Refused(ValueError):
    """Bad input, or a request that cannot be met. Nothing was changed.

    `field` names the input at fault, so that a form can show the message beside it.
    """

    def __init__(self, cause: object, field: str = "") -> None:
        super().__init__(str(cause))
        self.cause = cause
        self.field = field


class StorageFailed(Exception):
    """A write did not commit, or a read could not be made."""


class FetchFailed(OSError):
    """Raised by `starwheel.fetch`. The server may have had the request. The message never holds the URL."""


class CallFailed(Exception):
    """Raised by `job.invoke`. Unless `status` is "unknown", the call is proven to have had no effect."""

    def __init__(self, cause: object, status: str, code: int) -> None:
        super().__init__(str(cause))
        self.cause = cause
        self.status = status  # "failed", "unknown" or "withdrawn".
        self.code = code  # The contract's error number, or 1.
