"""A service in the test's own loop, with real sockets and SQLite, and a server that it can talk to."""

import asyncio
import functools
import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families

from starwheel.api.requests import read_request
from starwheel.apps.registry import Apps
from starwheel.service.config import read_config
from starwheel.service.health_check import HealthCheck
from starwheel.service.home import Service, Surroundings
from starwheel.service.metrics import Metrics
from starwheel.service.outbound import Outbound
from starwheel.service.sqlite import Sqlite
from starwheel.service.storage import ThreadedStorage


def in_real_time(test):
    @functools.wraps(test)
    def run(*args, **fixtures):
        asyncio.run(asyncio.wait_for(test(*args, **fixtures), 60))

    return run


async def eventually(probe):
    while not (result := await probe()):
        await asyncio.sleep(0.02)
    return result


def samples(text):
    """Values by the name and then the labels' values, in the order of the labels' names."""
    found = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(each.name, *(value for _, value in sorted(each.labels.items()))): each.value for each in found}


@asynccontextmanager
async def server(answer):
    """`answer` is an aiohttp handler. Yields its `url`, and its `requests` as (method, path, text)."""
    requests = []

    async def handle(request):
        requests.append((request.method, request.path, await request.text()))
        return await answer(request)

    runner = web.ServerRunner(web.Server(handle, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield SimpleNamespace(url=f"http://127.0.0.1:{runner.addresses[0][1]}", requests=requests)
    finally:
        await runner.cleanup()


@asynccontextmanager
async def watched(folder, config="", handlers=()):
    (folder / "config.toml").write_text(config)
    config, apps = read_config(folder / "config.toml"), Apps()
    for handler in handlers:
        apps.app("a").handler(handler)
    database = Sqlite(str(folder / "state.db"))
    storage, outbound = ThreadedStorage(database), Outbound(config.urls, None)
    service = await Service.open(Surroundings(storage, outbound, config, apps))
    metrics, health = Metrics(service), HealthCheck(service)

    async def ask(name, /, **params):
        return await service.leader.dispatcher.send(read_request(name, json.loads(json.dumps(params))))

    async def scrape():
        return samples((await metrics.render()).decode())

    await service.start()
    try:
        yield SimpleNamespace(
            service=service, database=database, ask=ask, scrape=scrape, is_healthy=health.is_healthy
        )
    finally:
        await service.stop()
        await outbound.close()
        await storage.close()
