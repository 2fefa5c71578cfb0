"""The leader's end of a channel to its clients."""

from collections.abc import Callable

from starwheel.api.replication import Answer, Ask, Foreign, Hello, Message
from starwheel.api.replies import reply_to
from starwheel.api.requests import read_request
from starwheel.api.server.dispatcher import Dispatcher
from starwheel.api.server.feed import Feed
from starwheel.scheduler.background import Background

#: Reaches the client that a message came from.
ReplyPath = Callable[[Message], object]


class Gateway:
    def __init__(self, dispatcher: Dispatcher, feed: Feed, background: Background) -> None:
        self._dispatcher = dispatcher
        self._feed = feed
        self._background = background
        self._answering: dict[str, ReplyPath] = {}

    def receive(self, message: Message | Foreign, reply: ReplyPath) -> None:
        match message:
            case Hello():
                self._background.spawn(self._introduce(reply))
            case Ask():
                if message.id not in self._answering:
                    self._background.spawn(self._answer(message))
                self._answering[message.id] = reply  # Asked again, it is answered once, on the newer path.
            case Foreign(from_leader=False):
                reply(self._feed.welcome())  # From which that client learns that it is of another version.

    async def _introduce(self, reply: ReplyPath) -> None:
        reply(await self._feed.snapshot())

    async def _answer(self, ask: Ask) -> None:
        reply = await reply_to(lambda: self._dispatcher.send_once(read_request(ask.name, ask.params), ask.id))
        self._answering.pop(ask.id)(Answer(ask.id, reply))
