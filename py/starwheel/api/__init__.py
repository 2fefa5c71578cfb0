"""The boundary between the leader and its clients: commands, queries, and the state that is replicated."""

from starwheel.api.client import Client

__all__ = ["Client"]
