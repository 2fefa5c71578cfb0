"""The warning before the last tab closes, and the reload that must not wait for it."""

from collections.abc import Callable
from typing import Any

import js

from starwheel.interop import listen


class Leaving:
    def __init__(self) -> None:
        self._reloading = False

    def warn_while(self, needed: Callable[[], bool]) -> None:
        def warn(event: Any) -> None:
            if not self._reloading and needed():
                event.preventDefault()

        listen(js.window, "beforeunload", warn)

    def reload(self) -> None:
        self._reloading = True  # Nobody may be there to answer.
        js.location.reload()
