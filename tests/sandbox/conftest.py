"""Runs tests that are coroutines. One that takes `net` gets a sandbox whose ledgers it closes itself."""

import asyncio
import contextlib
import inspect

import pytest

from support.sandbox import stepped


@pytest.fixture
def net(tmp_path):
    return stepped(tmp_path)


def pytest_pyfunc_call(pyfuncitem):
    test = pyfuncitem.obj
    if not inspect.iscoroutinefunction(test):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}

    async def run():
        async with contextlib.AsyncExitStack() as stack:
            if "net" in arguments:
                arguments["net"] = await stack.enter_async_context(arguments["net"])
            await test(**arguments)

    asyncio.run(run())
    return True
