"""The Soroban worker's entry."""

from starwheel.browser.soroban_worker import serve

await serve()
