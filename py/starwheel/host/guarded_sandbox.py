"""The service's sandbox over HTTP. It needs a token, and a viewer may only read."""

from aiohttp import web

from starwheel.host.sandbox import Sandbox
from starwheel.model.checks import without_secrets
from starwheel.service.web.exchange import body_of, parsed
from starwheel.service.web.guard import GRANT, require_operator, require_origin

_READING = (
    "getEvents",
    "getFeeStats",
    "getHealth",
    "getLatestLedger",
    "getLedgerEntries",
    "getNetwork",
    "getTransaction",
    "getVersionInfo",
    "simulateTransaction",
)


class GuardedSandbox:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/rpc", self._rpc),
            web.get("/sandbox", self._describe),
            web.get("/friendbot", self._fund, allow_head=False),
            web.post("/friendbot", self._fund),
        ]

    async def _rpc(self, request: web.Request) -> web.Response:
        body = await body_of(request)
        if request[GRANT].caller.may_change:
            return web.json_response(await self._sandbox.rpc(bytes(body)))
        if not (isinstance(call := parsed(body), dict) and call.get("method") in _READING):
            require_operator(request)
        response = await self._sandbox.rpc(bytes(body))
        response.get("result", {}).pop("friendbotUrl", None)
        return web.json_response(response)

    async def _describe(self, request: web.Request) -> web.Response:
        about = self._sandbox.describe()
        if not request[GRANT].caller.may_change:
            del about["operator_seed"]
            about["detail"] = without_secrets(about["detail"])
        return web.json_response(about)

    async def _fund(self, request: web.Request) -> web.Response:
        require_operator(request)
        require_origin(request)  # It changes something, even as a GET.
        status, body = await self._sandbox.friendbot(request.query.get("addr", ""))
        return web.json_response(body, status=status)
