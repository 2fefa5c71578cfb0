"""The errors whose messages are written for the operator."""


class Refused(ValueError):
    """Bad input, or a request that cannot be met. Nothing was changed.

    `field` names the input at fault, so that a form can show the message beside it.
    """

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field


class StorageFailed(Exception):
    """A write did not commit."""
