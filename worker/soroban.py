"""The Soroban worker's entry."""

from starwheel.browser.soroban_worker import serve
from starwheel.browser.turns import take_turns

take_turns()
await serve()
