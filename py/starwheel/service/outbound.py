"""Requests to other servers. Only here does a reference to a URL become that URL."""

import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, Protocol

import aiohttp
from yarl import URL

from starwheel.errors import Refused
from starwheel.service.http_sessions import new_session
from starwheel.service.redaction import Redactor
from starwheel.soroban.ports import NoUrl, RetryAfter
from starwheel.soroban.rpc.replies import UNREADABLE

#: The reference to the service's own sandbox, which is reached without a socket and so without a token.
SANDBOX_URL = "the service's own sandbox"

#: No answer, a status other than 200, a JSON-RPC error, and an answer that is not JSON-RPC.
RpcError = Literal["unreachable", "http", "refused", "unreadable"]

_TIMEOUT_S = 30
_MAX_REPLY_BYTES = 32_000_000


class OwnSandbox(Protocol):
    friendbot_url: str

    def describe(self) -> dict[str, Any]: ...
    async def rpc(self, body: bytes) -> dict[str, Any]: ...
    async def fund(self, address: str) -> dict[str, Any]: ...


class Outbound:
    """It is the submitter's `Http`. An error never holds the URL."""

    def __init__(self, urls: Mapping[str, str], sandbox: OwnSandbox | None) -> None:
        self._urls = urls
        self._sandbox = sandbox
        self._redacted = Redactor(urls.values())
        self.on_rpc_error: list[Callable[[str, RpcError], object]] = []  # Each is given the reference.
        self._session = new_session(_TIMEOUT_S)

    def resolve(self, reference: str) -> str:
        return self._urls.get(reference, reference)

    async def post(self, url: str, body: str) -> tuple[int, str]:
        if self._sandbox and url == SANDBOX_URL:
            return 200, self._checked(url, json.dumps(await self._sandbox.rpc(body.encode())))
        if url not in self._urls and "://" not in url:
            raise NoUrl
        try:
            status, reply, pause = await self.exchange("POST", url, body, "application/json")
        except OSError:
            self._note(url, "unreachable")
            raise
        if status != 200:
            self._note(url, "http")
        if status != 200 and pause:
            raise RetryAfter(pause)
        return status, self._checked(url, reply) if status == 200 else reply

    async def get(self, url: str) -> tuple[int, str]:
        if self._sandbox and url.startswith(self._sandbox.friendbot_url):
            try:
                return 200, json.dumps(await self._sandbox.fund(URL(url).query["addr"]))
            except Refused as refusal:
                return 400, str(refusal)
        return (await self.exchange("GET", url))[:2]

    async def exchange(
        self, method: str, reference: str, body: str | None = None, content_type: str = ""
    ) -> tuple[int, str, str | None]:
        """The status, the body and any `Retry-After`, or `OSError`.

        A POST follows no redirect, which would make a GET of it, whose answer would pass for its own.
        """
        headers = {"Content-Type": content_type} if content_type else {}
        try:
            async with self._session.request(
                method, self.resolve(reference), data=body, headers=headers, allow_redirects=method == "GET"
            ) as reply:
                received = bytearray()
                async for piece in reply.content.iter_any():
                    received += piece
                    if len(received) > _MAX_REPLY_BYTES:
                        raise OSError
                return reply.status, received.decode(errors="replace"), reply.headers.get("Retry-After")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise OSError(type(error).__name__) from None

    async def close(self) -> None:
        await self._session.close()

    def _checked(self, reference: str, reply: str) -> str:
        """A provider's complaint may echo the API key, which the leader does not know and so cannot hide."""
        if '"result"' in reply and '"error"' not in reply:
            return reply
        try:
            parsed = json.loads(reply)
            if error := parsed.get("error"):
                error["message"] = self._redacted(error["message"])
                self._note(reference, "refused")
            elif complaint := parsed["result"].get("error"):  # A simulation's, which is mostly a contract's.
                parsed["result"]["error"] = self._redacted(complaint)
        except UNREADABLE:
            self._note(reference, "unreadable")
            return reply
        return json.dumps(parsed)

    def _note(self, reference: str, error: RpcError) -> None:
        for listener in self.on_rpc_error:
            listener(reference, error)
