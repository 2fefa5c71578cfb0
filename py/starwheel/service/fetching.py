"""`Web` in a service."""

import aiohttp

from starwheel.apps.web import NOT_FOLLOWED, Request, Response, gathered
from starwheel.errors import FetchFailed
from starwheel.service.http_sessions import new_session

_REDIRECTS = (301, 302, 303, 307, 308)


class ServiceWeb:
    async def send(self, request: Request) -> Response:
        """Each has a session of its own, so that no handler can use up the connections that calls need."""
        try:
            async with (
                new_session() as session,
                session.request(
                    request.method,
                    request.url,
                    headers=request.headers,
                    data=request.body,
                    allow_redirects=request.follows_redirects,
                ) as reply,
            ):
                if reply.status in _REDIRECTS and not request.follows_redirects:
                    raise FetchFailed(NOT_FOLLOWED)
                headers = {name.lower(): ", ".join(reply.headers.getall(name)) for name in reply.headers}
                return Response(reply.status, headers, await gathered(reply.content.iter_any()))
        except (aiohttp.ClientError, ValueError) as error:  # Its message can hold the URL.
            raise FetchFailed(f"The request failed with {type(error).__name__}.") from None
