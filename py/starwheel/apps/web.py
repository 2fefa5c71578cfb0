"""A handler's HTTP request and its reply, which are the same in every home."""

import json
import re
from collections.abc import AsyncIterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import urlsplit

from starwheel.errors import FetchFailed, Refused

MAX_BYTES = 10_000_000  # Of a body, each way.

NOT_FOLLOWED = (
    "The server answered with a redirect, which headers and a body do not follow. Give the final URL."
)

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[\t -~]*")


@dataclass(frozen=True, slots=True, repr=False)  # Any of it may be a secret.
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes | None

    @property
    def follows_redirects(self) -> bool:
        """Headers and a body are for one server, and a page cannot see where a redirect leads."""
        return not self.headers and self.body is None


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: dict[str, str] = field(repr=False)  # By their names in lower case.
    body: bytes = field(repr=False)

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        return self.body.decode("utf-8-sig", errors="replace")

    def json(self, **options: Any) -> Any:
        """The options are those of `json.loads`, such as `parse_float=Decimal`."""
        try:
            return json.loads(self.text, **options)
        except (ValueError, RecursionError) as error:
            raise FetchFailed(f"The reply, with HTTP {self.status}, is not JSON: {error}.") from None


class Web(Protocol):
    async def send(self, request: Request) -> Response:
        """Keeps no cookies, and has no timeout. Raises only `FetchFailed`."""


def request_for(
    url: str, method: str | None, headers: Mapping[str, str] | None, body: str | bytes | None, value: Any
) -> Request:
    """`value` is to be sent as JSON. No refusal quotes the URL or a header's value."""
    content, content_type = _content(body, value)
    verb = str(method or ("GET" if content is None else "POST")).upper()
    if verb not in _METHODS:
        raise Refused(f"The method must be one of {', '.join(_METHODS)}.", "method")
    if content is not None and verb in ("GET", "HEAD"):
        raise Refused(f"A {verb} request has no body.", "body")
    if len(content or b"") > MAX_BYTES:
        raise Refused(f"The body is longer than {MAX_BYTES:,} bytes.", "body")
    usual = {"content-type": content_type} if content_type else {}
    return Request(verb, _checked_url(url), usual | _checked_headers(headers or {}), content)


async def gathered(pieces: AsyncIterable[bytes]) -> bytes:
    body = bytearray()
    async for piece in pieces:
        body += piece
        if len(body) > MAX_BYTES:
            raise FetchFailed(f"The reply is longer than {MAX_BYTES:,} bytes.")
    return bytes(body)


def _content(body: object, value: Any) -> tuple[bytes | None, str]:
    match body, value:
        case None, None:
            return None, ""
        case str(text), None:
            return text.encode(), "text/plain;charset=utf-8"
        case bytes(data), None:
            return data, "application/octet-stream"
        case None, _:
            try:
                return json.dumps(value, allow_nan=False).encode(), "application/json"
            except (TypeError, ValueError) as error:
                raise Refused(f"json must be made of JSON values: {error}.", "json") from None
    raise Refused("Give either a body, as text or bytes, or json.", "body")


def _checked_url(url: str) -> str:
    try:
        parts = urlsplit(str(url).strip())
    except ValueError:
        raise Refused("This is not a URL.", "url") from None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise Refused("The URL must start with https:// or http://, and name a host.", "url")
    if parts.username is not None:
        raise Refused("Put a user name and password in an Authorization header, not in the URL.", "url")
    return str(url).strip()


def _checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(headers, Mapping):
        raise Refused("Headers are given by name, in a dict.", "headers")
    for name, value in headers.items():
        if not (isinstance(name, str) and _HEADER_NAME.fullmatch(name)):
            raise Refused("A header's name is made of letters, digits and -.", "headers")
        if not (isinstance(value, str) and _HEADER_VALUE.fullmatch(value)):
            raise Refused(f"The header {name} must be one line of ASCII text.", "headers")
    return {name.lower(): value for name, value in headers.items()}
