"""The life of `starwheel run`: read the files, take the state, start the jobs, and stop when told to."""

import argparse
import asyncio
import gc
import io
import json
import logging
import os
import shlex
import socket
import sys
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from starwheel.api.commands import ApplyJobs
from starwheel.apps.registry import APPS
from starwheel.errors import Refused, StorageFailed
from starwheel.host import __version__, paths, standby
from starwheel.host.dashboard import Dashboard
from starwheel.host.guarded_sandbox import GuardedSandbox
from starwheel.host.options import jobs_in
from starwheel.host.sandbox import Sandbox
from starwheel.host.serving import stop_on_signals
from starwheel.host.site import headers
from starwheel.jobfiles import BadJobFile
from starwheel.model.definition import MAX_SERVICE_JOBS
from starwheel.model.reasons import Reason
from starwheel.model.words import duration
from starwheel.ports import Storage
from starwheel.schedules import to_iso
from starwheel.service.config import Config, read_config
from starwheel.service.handlers import load_handlers
from starwheel.service.health_check import HealthCheck
from starwheel.service.home import GRACE_S, Service, Surroundings
from starwheel.service.logs import log_run, set_up_logging
from starwheel.service.metrics import Metrics
from starwheel.service.outbound import Outbound
from starwheel.service.state_folder import StateFolder
from starwheel.service.threads import HandlerThreads
from starwheel.service.timekeeping import new_loop, now
from starwheel.service.web.access import LIFE_MS, Access
from starwheel.service.web.address import Address, Tls, read_origin
from starwheel.service.web.application import serving
from starwheel.service.web.watching import Watching

if TYPE_CHECKING:
    from starwheel.service.postgresql.election import Lead

#: A command may have the state for a moment, and so may the service that this one replaces.
_LOCK_PATIENCE_S = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Setup:
    args: argparse.Namespace
    folder: StateFolder
    address: Address
    listener: socket.socket
    config: Config
    jobs: ApplyJobs | None
    problem: Reason | None  # Of the handlers file.


def run(args: argparse.Namespace) -> None:
    config = read_config(args.config) if args.config else Config()
    conninfo = standby.conninfo_of(args.database) if args.database is not None else None
    address, folder = _address(args), StateFolder(args.state)
    set_up_logging(args.log, config)
    jobs = _declared_in(args.jobs) if args.jobs else None
    _allow_open_files()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Or what handlers print would reach a journal hours late.
        sys.stdout.reconfigure(line_buffering=True)
    with folder.locked(_LOCK_PATIENCE_S), address.take() as listener:
        folder.choose(shared=conninfo is not None)
        try:
            # The loop comes first: handlers may open more files than `select` can count.
            with asyncio.Runner(loop_factory=new_loop) as runner:
                problem = load_handlers(args.handlers) if args.handlers else None
                setup = _Setup(args, folder, address, listener, config, jobs, problem)
                runner.run(_serve_shared(setup, conninfo) if conninfo else _serve_alone(setup))
        except StorageFailed as failure:
            raise Refused(
                f"Cannot use {'the database' if conninfo else folder.database}: {failure}."
            ) from None
    _exit()


def _exit() -> NoReturn:
    log.info("Stopped.")
    _flush()
    os._exit(0)  # An ordinary exit would wait for any thread that a handler has left blocked.


def _flush() -> None:
    logging.shutdown()
    with suppress(OSError):
        sys.stdout.flush()


async def _serve_alone(setup: _Setup) -> None:
    stop = stop_on_signals()
    async with setup.folder.storage() as storage:
        await _lead(setup, storage, stop)


async def _serve_shared(setup: _Setup, conninfo: str) -> None:
    stop, address = stop_on_signals(), setup.address
    with setup.folder.reachable_at(address.contact):
        announce = partial(
            _announce, setup, "Starwheel is standing by.", "It waits for the lead, and has no sign-in link."
        )
        lead = await standby.wait_for_lead(conninfo, setup.folder, address, setup.listener, stop, announce)
    if lead is None:
        _exit()
    setup = replace(setup, address=replace(address, shared_as=lead.database.id))
    leading = asyncio.create_task(_lead(setup, lead.storage, stop, lead))
    await standby.first_of(asyncio.shield(leading), lead.keep(), _too_long_after(stop))
    if leading.done():
        leading.result()
        return
    lead.database.abort()
    if not stop.is_set():
        log.warning("This service no longer leads, and starts afresh: %s", lead.storage.lost.result())
        await asyncio.to_thread(_flush)  # So that a signal that comes meanwhile is heard.
    if stop.is_set():
        _exit()
    standby.start_afresh()


async def _too_long_after(stop: asyncio.Event) -> None:
    """As when the database does not answer."""
    await stop.wait()
    await asyncio.sleep(2 * GRACE_S)


async def _lead(setup: _Setup, storage: Storage, stop: asyncio.Event, lead: "Lead | None" = None) -> None:
    args, folder, address, config, jobs = setup.args, setup.folder, setup.address, setup.config, setup.jobs
    async with AsyncExitStack() as running:
        sandbox = None
        if not args.no_sandbox:
            friendbot_url = f"{address.url}/friendbot"
            sandbox = Sandbox(
                folder.sandbox, paths.CACHE, ledger_seconds=args.ledger_seconds, friendbot_url=friendbot_url
            )
            await running.enter_async_context(sandbox)
        outbound = Outbound(config.urls, sandbox)
        running.push_async_callback(outbound.close)
        service = await Service.open(Surroundings(storage, outbound, config, APPS, HandlerThreads(), sandbox))
        service.leader.on_run.append(log_run)
        watching = Watching(HealthCheck(service), Metrics(service))
        service.state.set_problem("handlers", setup.problem)
        access = await Access.open(service)
        if lead:
            lead.tell = partial(service.state.set_problem, "database")
        await service.start(jobs, takes_over=bool(lead and lead.has_waited) or standby.has_led())
        running.push_async_callback(service.stop)
        if sandbox:
            running.callback(asyncio.create_task(_look_again_once_ready(sandbox, service)).cancel)
        gc.freeze()  # A collection that walked all that exists now would make jobs late.
        gc.enable()
        await access.start(str(address.url), folder.write_token)
        dashboard = await running.enter_async_context(Dashboard(sandbox=sandbox is not None))
        routes = [
            *watching.routes(),
            *(GuardedSandbox(sandbox).routes() if sandbox else []),
            *dashboard.routes(),
        ]
        await running.enter_async_context(
            serving(
                service,
                access,
                address,
                setup.listener,
                version=__version__,
                headers=headers.SECURITY | headers.ISOLATION,
                more_routes=routes,
            )
        )
        running.enter_context(folder.reachable_at(address.contact))
        await _announce_lead(setup, access)
        await stop.wait()


async def _look_again_once_ready(sandbox: Sandbox, service: Service) -> None:
    with suppress(Refused):
        await sandbox.ready()
        await service.leader.health.refresh()


def _declared_in(file: Path) -> ApplyJobs | None:
    """After a fresh start it keeps its first date, so it counts only if it never got to be followed."""
    try:
        return ApplyJobs(str(file.absolute()), jobs_in(file, MAX_SERVICE_JOBS), read_at=standby.STARTED_AT)
    except Refused as refusal:
        cause = Refused(f"{file}: {refusal}") if isinstance(refusal, BadJobFile) else refusal
        if not standby.has_led():
            raise cause from None
        log.warning("The file of jobs is left out. %s", cause)
        return None


def _address(args: argparse.Namespace) -> Address:
    if bool(args.tls_cert) != bool(args.tls_key):
        raise Refused("--tls-cert and --tls-key go together.")
    tls = Tls.load(args.tls_cert, args.tls_key) if args.tls_cert else None
    public = read_origin(args.public_url, "--public-url") if args.public_url else None
    return Address(args.listen, args.port, tls, public)


async def _announce_lead(setup: _Setup, access: Access) -> None:
    with_token = "" if setup.folder.token_file("operator").exists() else " --token-file FILE"
    command = f"`starwheel token link --state {shlex.quote(str(setup.folder.path.absolute()))}{with_token}`"
    if not (grant := access.by_name("operator")):
        advice = "The token 'operator' has been revoked, so there is no sign-in link."
    elif setup.args.log == "text" and sys.stdout and sys.stdout.isatty():
        advice = (
            f"Sign in at {await access.link(grant)}\n"
            f"A link works once, within {duration(LIFE_MS['code'])}. {command} makes another."
        )
    else:  # Whoever reads a journal or a log file must not become the operator.
        advice = f"Sign in with the link that {command} prints."
    _announce(setup, "Starwheel is running.", advice)


def _announce(setup: _Setup, news: str, advice: str) -> None:
    """Not through the log, which leaves URLs out."""
    url = f"{setup.address.url}/"
    if setup.args.log == "json":
        fields = {"time": to_iso(now()), "level": "info", "logger": __name__}
        text = json.dumps(fields | {"message": f"{news} {advice}", "url": url})
    else:
        place = "PostgreSQL" if setup.folder.is_shared else setup.folder.path
        text = f"Starwheel is at {url} and keeps its state in {place}\n{advice}"
    with suppress(OSError):  # As when it goes to a full disk.
        print(f"{text}\n", end="", flush=True)  # In one write, since handlers may be printing already.


def _allow_open_files() -> None:
    """Each async handler that is at work has an event loop, and so three files."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS refuses its own "unlimited".
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
