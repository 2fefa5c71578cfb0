"""The routes for those who watch the service from outside."""

from http import HTTPStatus

from aiohttp import web

from starwheel.service.health_check import HealthCheck
from starwheel.service.metrics import CONTENT_TYPE, Metrics
from starwheel.service.web.guard import open_to_all


class Watching:
    def __init__(self, health: HealthCheck, metrics: Metrics) -> None:
        self._health = health
        self._metrics = metrics

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/healthz", self._is_healthy), web.get("/metrics", self._scrape)]

    @open_to_all
    async def _is_healthy(self, _: web.Request) -> web.Response:
        if await self._health.is_healthy():
            return web.Response(text="ok\n")
        return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text="unhealthy\n")

    async def _scrape(self, _: web.Request) -> web.Response:
        return web.Response(body=await self._metrics.render(), headers={"Content-Type": CONTENT_TYPE})
