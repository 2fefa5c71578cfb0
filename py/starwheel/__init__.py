"""Starwheel calls Soroban contracts on a schedule."""

from typing import TYPE_CHECKING

from starwheel.errors import CallFailed, Refused

if TYPE_CHECKING:
    from starwheel.apps.app import App

__all__ = ["CallFailed", "Refused", "app"]


def app(name: str) -> "App":
    """The app of that name: a namespace that sees and receives only its own jobs and events."""
    # Imported here because the workers import this package too, and must start fast.
    from starwheel.apps.registry import APPS

    return APPS.app(name)
