"""What arrives as JSON is checked before anything is changed."""

import pytest

from starwheel import Refused
from starwheel.api import commands, queries
from starwheel.api.requests import LocalCommand, Request, read_request, write_request
from starwheel.model.history import RunFilter
from starwheel.model.ids import ByHand, CallId, Due, OnEvent, RunId
from support.records import contract_job
from support.world import World, virtual

BAD = [
    ("resolve", {"call_id": "1@5#0", "landed": "false"}, "landed", "true or false, not the text 'false'"),
    ("resolve", {"call_id": "1@5", "landed": False}, "call_id", "not a call's id"),
    ("pause_all", {"paused": "false"}, "paused", "true or false"),
    ("pause_all", {"paused": 0}, "paused", "true or false"),
    ("pause_all", {}, "paused", "paused is missing"),
    ("pause_all", {"paused": True, "pasued": False}, "pasued", "Unknown field"),
    ("pause_all", [], "", "must be an object"),
    ("set_channels", {"payer": {}, "count": -5}, "count", "from 0 to 100, not -5"),
    ("set_channels", {"payer": {}, "count": True}, "count", "a whole number"),
    ("set_channels", {"payer": {"key": 7}, "count": 1}, "key", "must be text"),
    ("set_channels", {"payer": "operator", "count": 1}, "payer", "must be an object"),
    ("set_channels", {"payer": {"network": "nowhere"}, "count": 1}, "network", "no network named"),
    ("resize_channels", {"payer": {}, "count": 101}, "count", "from 0 to 100"),
    ("set_budget", {"key": "operator", "stroops": 1.5}, "stroops", "a whole number"),
    ("set_budget", {"key": "operator", "stroops": 0}, "daily_budget", "more than zero"),
    ("register_key", {"key": "k", "address": "G", "scope": "test"}, "address", "56 capitals"),
    ("act", {"action": "explode", "ids": [1]}, "action", "must be pause, resume"),
    ("act", {"action": "delete", "ids": "1"}, "ids", "must be a list"),
    ("act", {"action": "delete", "ids": ["1"]}, "ids", "a whole number"),
    ("decide", {"id": 1, "at": 0, "choice": "yes"}, "choice", "skip, latest or all"),
    ("create", {"job": {"name": "x"}}, "schedule", "The schedule is missing"),
    ("edit", {"id": 1, "fields": []}, "fields", "must be an object"),
    ("dismiss", {"until": -1}, "until", "from 0 to"),
    ("runs", {"limit": 10**6}, "limit", "from 1 to 200"),
    ("runs", {"filter": []}, "filter", "must be an object"),
    ("add_key", {}, "", "no command 'add_key'"),
]


@pytest.mark.parametrize(("name", "params", "field", "cause"), BAD)
@virtual
async def test_a_bad_request_is_refused_by_its_field_and_changes_nothing(name, params, field, cause):
    world = World()
    await world.load()
    await world.create("every 1h")
    writes = world.writes
    with pytest.raises(Refused, match=cause) as refusal:
        await world.command(name, **params) if isinstance(params, dict) else read_request(name, params)
    await world.run(1)
    assert (refusal.value.field, world.writes) == (field, writes)


@virtual
async def test_every_request_that_can_travel_has_a_handler_and_none_with_a_secret_can():
    kinds = {
        kind for module in (commands, queries) for kind in vars(module).values() if isinstance(kind, type)
    }
    kinds = {kind for kind in kinds if issubclass(kind, Request) and kind.__module__ != Request.__module__}
    travelling = {kind for kind in kinds if hasattr(kind, "wire_name")}
    assert travelling == (await World().load()).leader.dispatcher.routes.keys()
    assert travelling == {kind for kind in kinds if not issubclass(kind, LocalCommand)}
    assert "hunter2" not in repr(commands.UnlockKey("key", "hunter2"))


@pytest.mark.parametrize(
    "request_",
    [
        commands.CreateJob(
            contract_job("a", "every 1h", contract="m", function="f", args={"n": 2**200}, end=5)
        ),
        *(
            commands.Resolve(CallId(RunId(3, each), "a#b"), False)
            for each in (Due(5), ByHand(5), OnEvent(5, "1-2"))
        ),
        queries.ListRuns(RunFilter(job=2, state="trouble", since=1), RunId(2, Due(9)), 7),
    ],
)
def test_a_request_arrives_as_it_was_sent(request_):
    assert vars(read_request(request_.wire_name, write_request(request_))) == vars(request_)
