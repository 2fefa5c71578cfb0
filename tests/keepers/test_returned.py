"""A handler's return value shows in its run."""

from decimal import Decimal

import pytest

from starwheel import strkeys
from support.keepers import KeeperWorld
from support.world import SECOND, virtual

ENDLESS = []
ENDLESS.append(ENDLESS)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0, 0),
        (
            {"price": Decimal("1.50"), "units": 10**30, "id": b"\x01"},
            {"price": "1.50", "units": 10**30, "id": "01"},
        ),
        ("x" * 5_000, '"' + "x" * 1_999 + "…"),
        (f"https://rpc.invalid/key {strkeys.encode('S', bytes(32))}", "(a URL) (a secret key)"),
        (ENDLESS, "<list>"),
        (float("nan"), "<float>"),
    ],
    ids=range(6),
)
@virtual
async def test_it_is_stored_as_json_within_bounds_and_without_secrets(value, shown, is_async):
    def plain(job):
        return value

    async def awaited(job):
        return value

    world = KeeperWorld(plain, awaited)
    await world.load()
    world.task(awaited if is_async else plain)
    await world.run(SECOND)
    assert [(run.state, run.value) for run in world.runs()] == [("succeeded", shown)]
