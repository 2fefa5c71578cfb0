"""The health check and the metrics, on a network that fails in each way."""

import asyncio
import sqlite3
from dataclasses import replace
from types import SimpleNamespace

import pytest
from aiohttp import web

from starwheel import strkeys
from starwheel.model.call import Outcome
from starwheel.model.ids import Due, RunId
from starwheel.model.run import Run
from starwheel.service import health_check
from starwheel.service.metrics import Metrics
from support.service_world import ServiceWorld
from support.watched import eventually, in_real_time, server, watched
from support.world import METER, MINUTE, virtual

API_KEY = "k3y-0123456789"
CALL = {"name": "Call", "schedule": "every 1 day", "contract": METER, "function": "f", "network": "local"}
HANDLER = {"name": "Work", "app": "a", "kind": "handler", "function": "work", "schedule": "every 1 day"}
LEDGERS = {"latestLedger": 9, "oldestLedger": 1, "latestLedgerCloseTime": "90", "oldestLedgerCloseTime": "9"}
RESULTS = {
    "getNetwork": {"passphrase": "p", "protocolVersion": 25},
    "getHealth": {"status": "healthy", **LEDGERS},
}


class Network:
    fault = None

    async def answer(self, request):
        match self.fault:
            case "silent":
                await asyncio.sleep(100)
            case "unreachable":
                request.transport.close()
            case "http":
                return web.Response(status=502)
            case "unreadable":
                return web.Response(text="<html>")
            case "refused":
                return web.json_response({"error": {"code": 1, "message": f"The key {API_KEY} has expired"}})
        return web.json_response({"result": RESULTS.get((await request.json())["method"], {})})


@pytest.fixture
def network(monkeypatch):
    monkeypatch.setenv("PAYER", strkeys.encode("S", bytes(range(32))))
    return Network()


async def with_a_job(folder, rpc):
    """The configuration of a stopped service that has a job on that server."""
    config = f'[networks.local]\nurl = "{rpc.url}/{API_KEY}"\npassphrase = "p"\n'
    config += '[keys.operator]\nsecret_env = "PAYER"'
    async with watched(folder, config) as it:
        await it.ask("create", job=CALL)
    return config


@in_real_time
async def test_a_start_with_the_network_down_is_unhealthy_until_it_is_back(tmp_path, network, monkeypatch):
    monkeypatch.setattr(health_check, "LOOK_AGAIN_S", 3_600)
    async with server(network.answer) as rpc:
        config = await with_a_job(tmp_path, rpc)
        network.fault = "http"
        rpc.requests.clear()
        async with watched(tmp_path, config) as it:
            for _ in range(500):
                assert not await it.is_healthy()
                await asyncio.sleep(0.001)
            assert len(rpc.requests) <= 4  # Two at the start, and two for the first stranger.
            network.fault = None
            monkeypatch.setattr(health_check, "LOOK_AGAIN_S", 0.1)
            await asyncio.wait_for(eventually(it.is_healthy), 30)  # The heartbeat would take a minute.
            rpc.requests.clear()
            for _ in range(500):
                assert await it.is_healthy()
                await asyncio.sleep(0.001)
            assert not rpc.requests
        assert not await it.is_healthy()


@in_real_time
async def test_a_silent_server_holds_up_neither_the_health_check_nor_a_scrape(tmp_path, network):
    async with server(network.answer) as rpc:
        config = await with_a_job(tmp_path, rpc)
        network.fault = "silent"
        async with watched(tmp_path, config) as it, asyncio.timeout(20):  # A request gives up after 30 s.
            assert not await it.is_healthy()
            assert (await it.scrape())["starwheel_healthy",] == 0


@in_real_time
async def test_rpc_errors_start_at_0_and_are_counted_by_network_and_kind(tmp_path, network):
    async with server(network.answer) as rpc, watched(tmp_path, await with_a_job(tmp_path, rpc)) as it:
        assert await it.is_healthy()
        for kind in ("refused", "http", "unreachable", "unreadable"):
            assert (await it.scrape())["starwheel_rpc_errors_total", kind, "testnet"] == 0
            before, network.fault = (await it.scrape())["starwheel_rpc_errors_total", kind, "local"], kind
            obstacle = str(await it.ask("health"))
            assert (await it.scrape())["starwheel_rpc_errors_total", kind, "local"] > before
            assert API_KEY not in obstacle
            assert ("The key (hidden) has expired" in obstacle) == (kind == "refused")
        assert "127.0.0.1" not in str(await it.scrape())


@in_real_time
async def test_a_call_that_waits_for_its_network_is_counted(tmp_path, network):
    async def waits():
        return (await it.scrape())["starwheel_calls_waiting", "local"] == 1

    async with server(network.answer) as rpc, watched(tmp_path, await with_a_job(tmp_path, rpc)) as it:
        assert not await waits()
        network.fault = "http"
        await it.ask("act", action="run_now", ids=[1])
        await eventually(waits)
        assert (await it.scrape())["starwheel_jobs_blocked",] == 1


@in_real_time
async def test_a_full_disk_is_unhealthy_until_there_is_room(tmp_path, monkeypatch):
    def refuse(changes):
        raise sqlite3.OperationalError("database or disk is full")

    async def is_unhealthy():
        return not await it.is_healthy()

    async with watched(tmp_path, handlers=[work]) as it:
        await it.ask("create", job=HANDLER | {"schedule": "every 1s"})
        assert await it.is_healthy()
        with monkeypatch.context() as full:
            full.setattr(it.database, "write", refuse)
            await eventually(is_unhealthy)
        await eventually(it.is_healthy)


def work(job):
    if work.failing:
        raise ValueError


work.failing = False


@in_real_time
async def test_the_last_success_outlasts_restarts_and_failures_and_ends_with_its_job(tmp_path, monkeypatch):
    async def run(outcome):
        async def is_counted():
            return (await it.scrape())["starwheel_runs_total", outcome] == 1

        assert (await it.scrape())["starwheel_runs_total", outcome] == 0
        await it.ask("act", action="run_now", ids=[job])
        await eventually(is_counted)

    async with watched(tmp_path, handlers=[work]) as it:
        job = await it.ask("create", job=HANDLER)
        series = "starwheel_job_last_success_timestamp_seconds", "a", str(job), "Work"
        assert series not in await it.scrape()
        await run("succeeded")
        succeeded = it.service.state.jobs[job].last_run.ended / 1_000
    monkeypatch.setattr(work, "failing", True)
    for _ in range(2):
        async with watched(tmp_path, handlers=[work]) as it:
            await run("failed")
            assert (await it.scrape())[series] == succeeded
    async with watched(tmp_path, handlers=[work]) as it:
        await it.ask("act", action="delete", ids=[job])
        assert series not in await it.scrape()


@virtual
async def test_a_fee_is_counted_once_though_its_run_is_resolved_and_retried():
    world = ServiceWorld()
    service = await world.load()
    service.surroundings = replace(service.surroundings, outbound=SimpleNamespace(on_rpc_error=[]))
    registry = Metrics(service)._registry

    async def stroops_after(name, /, **params):
        await world.command(name, **params)
        await world.run(MINUTE)
        payer = {"key": "operator", "network": "sandbox"}
        return round(registry.get_sample_value("starwheel_fees_xlm_total", payer) * 1e7)

    world.answer = lambda order: Outcome("unknown", fee=100)
    assert await stroops_after("act", action="run_now", ids=[await world.create("every 1 day")]) == 100
    call = world.sent[0].id
    assert await stroops_after("resolve", call_id=str(call), landed=False) == 100
    world.answer = lambda order: Outcome("succeeded", fee=30)
    assert await stroops_after("retry", runs=[str(call.run)], confirmed=True) == 130


@virtual
async def test_a_run_that_went_on_after_a_crash_is_not_counted_as_late():
    service = await ServiceWorld().load()
    service.surroundings = replace(service.surroundings, outbound=SimpleNamespace(on_rpc_error=[]))
    metrics = Metrics(service)
    for started, resumes in ((2, 0), (MINUTE, 1)):
        metrics._note_run(Run(RunId(1, Due(0)), "app", "job", "succeeded", started, resumes=resumes))
    assert metrics._registry.get_sample_value("starwheel_run_lateness_seconds_sum") == 0.002
