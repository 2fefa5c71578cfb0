"""What a tab can do in either browser."""

import contextlib

from support.waiting import until

# The gap between beats of a 50 ms interval: the first that is clearly throttled, or else the tenth.
_TIMER_GAP_MS = """new Promise((resolve) => {
    let last = performance.now(), beats = 0;
    const timer = setInterval(() => {
        const gap = performance.now() - last;
        last += gap;
        if (gap > 700 || ++beats === 10) { clearInterval(timer); resolve(gap); }
    }, 50);
    })"""


class ScriptError(Exception):
    """Evaluated JavaScript threw, or its document went away."""


class BaseTab:
    """Subclasses supply `goto`, `evaluate`, `show`, `close` and `_cover`."""

    def wait_for(self, expression, timeout=60):
        """Polls from outside, where nothing is throttled, and returns the first true value."""
        failure = None

        def probe():
            nonlocal failure
            try:
                return self.evaluate(expression)
            except ScriptError as error:
                failure = error

        with contextlib.suppress(TimeoutError):
            return until(probe, timeout)
        raise TimeoutError(f"Waited {timeout} s for {expression}") from failure

    def hide(self):
        """Opens another tab in front, and proves that this one is hidden and its timers are throttled."""
        self._cover()
        self.wait_for("document.hidden", 10)
        # Twice running, because a busy page can delay one beat by itself.
        until(
            lambda: all(self.evaluate(_TIMER_GAP_MS) > 700 for _ in range(2)),
            60,
            "setInterval to be throttled",
        )
