"""`await starwheel.command(name, json)`, for the console and for tests."""

import json
from typing import Any

import js
from pyodide.ffi import create_proxy

from starwheel.api import Client
from starwheel.api.replies import reply_to
from starwheel.api.requests import read_request
from starwheel.model.codec import dumps, to_data


def open_to_scripts(client: Client) -> None:
    async def command(name: str, params: str = "{}") -> str:
        async def answer() -> Any:
            request = read_request(name, json.loads(params))
            return to_data(await client.send(request), request.answer_type())

        return dumps(await reply_to(answer))

    js.starwheel.command = create_proxy(command)
