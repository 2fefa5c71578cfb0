"""The wheel worker's entry. Once it has the buffer it never returns to its event loop."""

import json
from typing import Any

import js

from starwheel.browser.shared_memory import SharedMemory
from starwheel.interop import listen, now
from starwheel.timing.buffer import SharedBuffer
from starwheel.timing.sleeper import Sleeper


def run(event: Any) -> None:
    post = js.postMessage
    Sleeper(SharedBuffer(SharedMemory(event.data)), now, lambda tokens: post(json.dumps(tokens))).run()
    js.close()


listen(js.self, "message", run)
js.postMessage("ready")
