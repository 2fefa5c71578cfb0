"""The life of `starwheel run`: read the files, take the state, start the jobs, and stop when told to."""

import argparse
import asyncio
import gc
import logging
import os
import sys
from contextlib import AsyncExitStack, suppress

from starwheel.api.commands import ApplyJobs
from starwheel.apps.registry import APPS
from starwheel.errors import Refused, StorageFailed
from starwheel.host import paths
from starwheel.host.options import jobs_in
from starwheel.host.sandbox import Sandbox
from starwheel.host.serving import stop_on_signals
from starwheel.model.definition import MAX_SERVICE_JOBS
from starwheel.model.reasons import Reason
from starwheel.service.config import Config, read_config
from starwheel.service.handlers import load_handlers
from starwheel.service.home import Service, Surroundings
from starwheel.service.outbound import Outbound
from starwheel.service.state_folder import StateFolder
from starwheel.service.threads import HandlerThreads

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> None:
    config = read_config(args.config) if args.config else Config()
    jobs = ApplyJobs(str(args.jobs.absolute()), jobs_in(args.jobs, MAX_SERVICE_JOBS)) if args.jobs else None
    folder = StateFolder(args.state)
    _allow_open_files()
    with folder.locked():
        problem = load_handlers(args.handlers) if args.handlers else None
        try:
            asyncio.run(_serve(args, folder, config, jobs, problem))
        except StorageFailed as failure:
            raise Refused(f"Cannot use {folder.database}: {failure}.") from None
    log.info("Stopped.")
    with suppress(OSError):
        sys.stdout.flush()
    os._exit(0)  # An ordinary exit would wait for any thread that a handler has left blocked.


async def _serve(
    args: argparse.Namespace,
    folder: StateFolder,
    config: Config,
    jobs: ApplyJobs | None,
    problem: Reason | None,
) -> None:
    stop = stop_on_signals()
    async with AsyncExitStack() as running:
        storage = await running.enter_async_context(folder.storage())
        sandbox = None
        if not args.no_sandbox:
            friendbot_url = f"http://127.0.0.1:{args.port}/friendbot"
            sandbox = Sandbox(
                folder.sandbox, paths.CACHE, ledger_seconds=args.ledger_seconds, friendbot_url=friendbot_url
            )
            await running.enter_async_context(sandbox)
        outbound = Outbound(config.urls, sandbox)
        running.push_async_callback(outbound.close)
        service = await Service.open(Surroundings(storage, outbound, config, APPS, HandlerThreads(), sandbox))
        service.state.set_problem("handlers", problem)
        await service.start(jobs)
        running.push_async_callback(service.stop)
        gc.freeze()  # A collection that walked all that exists now would make jobs late.
        log.info("Starwheel is running.")
        await stop.wait()


def _allow_open_files() -> None:
    """Each async handler that is at work has an event loop, and so three files."""
    if sys.platform != "win32":
        import resource

        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS refuses its own "unlimited".
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
