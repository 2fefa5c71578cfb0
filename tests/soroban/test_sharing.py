"""One request serves all who ask, whoever of them gives up."""

import asyncio
import gc

from starwheel.soroban.sharing import Shared
from starwheel.soroban.tasks import Tasks
from support.world import virtual


async def slowly(result):
    await asyncio.sleep(2)
    if isinstance(result, Exception):
        raise result
    return result


@virtual
async def test_one_who_gives_up_does_not_take_the_answer_from_another():
    shared = Shared(Tasks())
    first, second = (asyncio.create_task(shared.get("q", lambda n=n: slowly(n))) for n in (1, 2))
    await asyncio.sleep(1)
    first.cancel()
    assert await second == 1


@virtual
async def test_a_failure_that_comes_after_everyone_has_gone_is_neither_logged_nor_kept():
    shared, logged = Shared(Tasks()), []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: logged.append(context))
    asking = asyncio.create_task(shared.get("q", lambda: slowly(OSError()), keep_s=60))
    await asyncio.sleep(1)
    asking.cancel()
    await asyncio.sleep(2)
    del asking
    gc.collect()
    assert not logged
    assert await shared.get("q", lambda: slowly(3)) == 3
