"""The leader's end of a channel to its clients."""

from collections.abc import Callable

from starwheel.api.replication import Answer, Ask, Foreign, Hello, Message
from starwheel.api.replies import reply_to
from starwheel.api.requests import read_request
from starwheel.api.server.dispatcher import Dispatcher
from starwheel.api.server.feed import Feed
from starwheel.api.server.receipts import digest_of_params
from starwheel.model.audit import IN_THE_TAB, Caller
from starwheel.scheduler.background import Background

#: Reaches the client that a message came from.
ReplyPath = Callable[[Message], object]


class Gateway:
    def __init__(self, dispatcher: Dispatcher, feed: Feed, background: Background) -> None:
        self._dispatcher = dispatcher
        self._feed = feed
        self._background = background
        self._answering: dict[tuple[Caller, str, str], ReplyPath] = {}

    def receive(self, message: Message | Foreign, reply: ReplyPath, caller: Caller = IN_THE_TAB) -> None:
        match message:
            case Hello():
                self._background.spawn(self._introduce(reply))
            case Ask():
                digest = digest_of_params(message.params)
                if (caller, message.id, digest) not in self._answering:
                    self._background.spawn(self._answer(message, caller, digest))
                # Asked again, it is answered once, on the newer path.
                self._answering[caller, message.id, digest] = reply
            case Foreign(from_leader=False):
                reply(self._feed.welcome())  # From which that client learns that it is of another version.

    async def _introduce(self, reply: ReplyPath) -> None:
        reply(await self._feed.snapshot())

    async def _answer(self, ask: Ask, caller: Caller, digest: str) -> None:
        reply = await reply_to(
            lambda: self._dispatcher.send_once(read_request(ask.name, ask.params), ask.id, caller, digest)
        )
        self._answering.pop((caller, ask.id, digest))(Answer(ask.id, reply))
