"""The messages between a leader and the clients outside its thread, on any channel that keeps their order.

    client: Hello           leader: Snapshot, then a Commit for each change, numbered from the snapshot's
    client: Ask             leader: the Commit that it caused, then Answer
    a new leader: Welcome   client: Hello, and after the snapshot each Ask that was never answered

A client that misses a number says Hello again. No snapshot or commit holds a URL.
"""

import json
from dataclasses import dataclass
from typing import Any, Literal

from starwheel.api.replies import Reply
from starwheel.model.codec import dumps

#: Goes up with any change to these messages, to a request, or to a record that is replicated.
PROTOCOL = 1

Topic = Literal["jobs", "runs", "settings", "stages", "problems"]

#: A topic, a key, and the record's JSON text, or None once it is gone.
Record = tuple[Topic, str, str | None]

#: How long after its first sending a command may be sent again. The leader remembers ids for longer.
RESEND_FOR_MS = 60_000


@dataclass(frozen=True)
class Hello:
    pass


@dataclass(frozen=True)
class Welcome:
    leader: str


@dataclass(frozen=True)
class Snapshot:
    leader: str
    number: int  # Of the last commit that it includes.
    records: list[Record]


@dataclass(frozen=True)
class Commit:
    leader: str
    number: int
    records: list[Record]


@dataclass(frozen=True)
class Ask:
    id: str  # Unique among all clients, for good.
    name: str
    params: Any


@dataclass(frozen=True)
class Answer:
    id: str
    reply: Reply


@dataclass(frozen=True)
class Foreign:
    """Stands for a message in another protocol, of which only this much can be read."""

    from_leader: bool


Message = Hello | Welcome | Snapshot | Commit | Ask | Answer

_KINDS: dict[str, type[Message]] = {
    kind.__name__: kind for kind in (Hello, Welcome, Snapshot, Commit, Ask, Answer)
}


def write_message(message: Message) -> str:
    return dumps({"protocol": PROTOCOL, "kind": type(message).__name__, **vars(message)})


def read_message(text: str) -> Message | Foreign:
    fields = json.loads(text)
    if fields.pop("protocol", None) != PROTOCOL:
        return Foreign(from_leader="leader" in fields)
    return _KINDS[fields.pop("kind")](**fields)
