"""Several tabs: the one that holds a Web Lock leads, and all of them share one channel."""

import os
from collections.abc import Callable

import js

from starwheel.api.replication import Foreign, Hello, Message, read_message, write_message
from starwheel.browser.locks import hold_lock, until_free
from starwheel.interop import background, listen

_LEADER_LOCK = "starwheel-leader"
_FOLLOWER_LOCK = "starwheel-follower-"


class Tabs:
    def __init__(self, hear: Callable[[Message | Foreign], None]) -> None:
        self.alone = True  # No other tab could take over from this one.
        self._hear = hear
        self._leading = False
        self._channel = js.BroadcastChannel.new("starwheel")
        listen(self._channel, "message", lambda event: self._receive(read_message(event.data)))

    def send(self, message: Message) -> None:
        self._channel.postMessage(write_message(message))

    async def wait_to_lead(self, joined: Callable[[], None]) -> None:
        # Holding a lock also keeps the browser from freezing a tab, which could then not take over.
        stop_following = await hold_lock(_FOLLOWER_LOCK + os.urandom(8).hex())
        joined()
        await hold_lock(_LEADER_LOCK)
        stop_following()
        self._leading = True

    def _receive(self, message: Message | Foreign) -> None:
        if self._leading and self.alone and isinstance(message, Hello):
            background(self._await_solitude())
        self._hear(message)

    async def _await_solitude(self) -> None:
        """Kept up to date, because a closing page cannot wait for an answer."""
        self.alone = False
        while others := [
            lock.name
            for lock in (await js.navigator.locks.query()).held
            if lock.name.startswith(_FOLLOWER_LOCK)
        ]:
            await until_free(others[0])
        self.alone = True
