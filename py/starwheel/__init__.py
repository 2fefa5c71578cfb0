"""Starwheel calls Soroban contracts on a schedule."""

from typing import TYPE_CHECKING

from starwheel.errors import CallFailed, Refused

if TYPE_CHECKING:
    from starwheel.jobs.apps import App

__all__ = ["CallFailed", "Refused", "app"]


def app(name: str) -> "App":
    """The app of that name: a namespace that sees and receives only its own jobs and events."""
    # Imported here because the workers import this package too, and must start fast.
    from starwheel.jobs.apps import PAGE_APPS

    return PAGE_APPS.app(name)
