"""A client on a channel, through lost messages and changes of leader."""

import asyncio
import json
import random

import pytest

from starwheel import Refused
from starwheel.api import commands, queries, replication
from starwheel.api.client import Unreachable
from starwheel.api.remote import RemoteLeader
from starwheel.api.replication import read_message, write_message
from starwheel.api.server import receipts
from starwheel.model.call import Outcome, Progress
from starwheel.model.codec import to_data
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Problem, Stage
from support.records import contract_job
from support.virtual import MemoryStorage
from support.world import HOUR, MINUTE, SECOND, START, Storage, World, virtual


class Client(RemoteLeader):
    def __init__(self, world):
        super().__init__(world.now, self.transmit)
        self.world, self.heard, self.loses = world, [], lambda text: False
        world.listeners.append(self.hear)
        self.greet()

    def transmit(self, message):
        asyncio.get_running_loop().call_soon(lambda: self.world.page.receive(write_message(message)))

    def hear(self, text):
        if not self.loses(text):
            self.heard.append(text)
            self.receive(read_message(text))


def seen(state):
    jobs = {job.id: to_data(job, JobRecord) for job in state.jobs.values()}
    return jobs, to_data(state.flagged), state.settings, state.stages, state.problems


async def followed(schedule="every 1h"):
    world = World()
    await world.load()
    await world.create(schedule)
    client = Client(world)
    await world.run(0)
    return world, client


@pytest.mark.parametrize("seed", range(5))
@virtual
async def test_a_replica_ends_up_equal_whatever_is_lost_on_the_way(seed):
    chance, (world, client) = random.Random(seed), await followed("every 20s")
    world.answer = lambda order: Outcome(chance.choice(["succeeded", "failed", "unknown"]))
    client.loses = lambda text: '"Commit"' in text[:40] and chance.random() < 0.2
    for turn in range(40):
        job = await client.send(
            commands.CreateJob(contract_job(f"{turn}", "every 30s", contract="meter", function="f"))
        )
        await client.send(
            commands.ActOnJobs(chance.choice(["pause", "delete", "run_now"]), [chance.randint(1, job)])
        )
        await (world.load() if turn % 9 == 8 else client.send(commands.Dismiss(world.now() - MINUTE)))
        await world.run(chance.randrange(20 * SECOND))
    client.loses = lambda text: False
    await client.send(commands.PauseAll(True))
    await world.run(MINUTE)
    assert seen(client.state) == seen(world.page.state)
    assert client.state.flagged and client.state.jobs


@virtual
async def test_a_snapshot_that_takes_several_slices_holds_what_changed_meanwhile(monkeypatch):
    world = World()
    page = await world.load()
    for number in range(30):
        await world.create("every 1h", name=str(number))
    monkeypatch.setattr(page.leader._slices, "_has_time", lambda began: False)
    client = Client(world)
    for _ in range(8):
        await asyncio.sleep(0)
    await world.act("delete", 1, 30)
    assert not client.in_step
    await world.run(0)
    assert seen(client.state) == seen(page.state)


@virtual
async def test_a_command_has_reached_the_replica_when_it_returns_and_stages_and_problems_follow():
    world, client = await followed()
    await client.send(commands.ActOnJobs("run_now", [1]))
    assert client.state.jobs[1].run.by_hand
    await world.run(SECOND)
    [call] = world.job(1).run.calls
    world.page.submitter.report(Progress(call.id, Stage.SENT()))
    world.page.storage.failing = True
    world.begin("dismiss", until=1)
    await world.run(0)
    assert (client.state.stages, client.state.problems["storage"].code) == (
        {1: Stage.SENT()},
        Problem.STORAGE,
    )


@pytest.mark.parametrize("commits", [False, True])
@virtual
async def test_a_command_that_its_leader_died_over_happens_once(commits):
    world, client = await followed()
    world.crash_at_write = (world.writes + 1, commits)
    skipping = asyncio.ensure_future(client.send(commands.ActOnJobs("skip_next", [1])))
    await world.run(SECOND)
    assert world.page.dead and not skipping.done()
    await world.load()
    assert ((await skipping)[0].changed, world.job(1).next_at) == (True, START + 2 * HOUR)


@virtual
async def test_a_command_whose_answer_was_lost_gets_the_same_answer():
    world, client = await followed()
    client.loses = lambda text: True
    job = contract_job("new", "every 1h", contract="meter", function="f")
    creating = asyncio.ensure_future(client.send(commands.CreateJob(job)))
    await world.run(SECOND)
    client.loses = lambda text: False
    client.greet()
    assert (await creating, list(client.state.jobs)) == (2, [1, 2])


@virtual
async def test_a_command_is_not_sent_again_once_its_receipt_could_be_gone():
    world, client = await followed()
    world.crash_at_write = (world.writes + 1, True)
    skipping = asyncio.ensure_future(client.send(commands.ActOnJobs("skip_next", [1])))
    await world.run(receipts.KEPT_MS + SECOND)
    assert world.tables["receipts"]
    await world.load()
    with pytest.raises(Refused, match="may have taken effect"):
        await skipping
    assert (world.history(), world.tables["receipts"]) == ([(HOUR, "skipped", 1)], {})


@virtual
async def test_giving_up_on_a_leader_spares_only_a_command_that_can_still_be_sent_again():
    world, client = await followed()
    client.loses = lambda text: True
    query, command = (
        asyncio.ensure_future(client.send(it)) for it in (queries.ListJobs(), commands.Dismiss(1))
    )
    await world.run(SECOND)
    client.greet()
    unsent = asyncio.ensure_future(client.send(commands.PauseAll(True)))
    await world.run(0)
    client.give_up()
    await world.run(replication.RESEND_FOR_MS)
    assert [type(each.exception()) for each in (query, unsent)] == [Unreachable] * 2 and not command.done()
    client.give_up()
    with pytest.raises(Refused, match="may have taken effect"):
        await command
    client.loses = lambda text: False
    client.greet()
    await world.run(SECOND)
    assert client.in_step and not client.state.settings.paused_all


@virtual
async def test_no_url_reaches_a_client_that_does_not_ask_for_one():
    world, client = await followed("every 10s")
    await world.command(
        "set_alerts", heartbeat_url="https://hidden.invalid", webhook_url="https://hidden.invalid"
    )
    await world.command("set_network", name="other", url="https://hidden.invalid", passphrase="Other")
    await world.run(MINUTE)
    client.greet()
    [run, *_] = (await client.send(queries.ListRuns())).runs
    for query in (queries.ListCalls(run.id), queries.ListJobs(), queries.ExportJobs(), queries.GetHealth()):
        await client.send(query)
    assert "Other" in "".join(client.heard) and "hidden" not in "".join(client.heard)
    assert (await client.send(queries.GetUrls())).of("other") == "https://hidden.invalid"


@virtual
async def test_a_client_of_another_version_is_told_so_and_not_obeyed():
    world, client = await followed()
    ask = {"protocol": replication.PROTOCOL + 1, "kind": "Ask", "id": "1", "name": "pause_all"}
    world.page.receive(json.dumps(ask | {"params": {"paused": True}}))
    await world.run(0)
    assert not world.page.state.settings.paused_all
    client.hear(json.dumps(json.loads(client.heard[-1]) | {"protocol": replication.PROTOCOL + 1}))
    assert (client.in_step, client.state.problems) == (False, {"protocol": Problem.OTHER_PROTOCOL()})


@virtual
async def test_a_receipt_does_not_commit_with_another_jobs_claim_and_without_its_command():
    world, client = await followed()
    await world.create("every 1h", name="other", start=START + 500)
    client.loses, world.page.storage.failing = lambda text: True, True
    cancelling = asyncio.ensure_future(client.send(commands.ActOnJobs("cancel", [1])))
    await world.run(100)
    world.page.storage.failing, world.crash_at_write = False, (world.writes + 1, True)
    await world.run(450)
    client.loses = lambda text: False
    await world.load()
    assert ((await cancelling)[0].changed, world.job(1).state) == (True, "cancelled")


@virtual
async def test_a_snapshot_waits_for_the_trouble_that_a_new_leader_is_still_reading(monkeypatch):
    async def slow(storage, *arguments):
        await asyncio.sleep(0.01)
        return await MemoryStorage.scan(storage, *arguments)

    world, client = await followed("every 1m")
    world.answer = lambda order: Outcome("failed", fee=1)
    await world.run(HOUR)
    monkeypatch.setattr(Storage, "scan", slow)
    await world.load()
    await world.run(SECOND)
    assert len(client.state.flagged) == 3


@pytest.mark.parametrize("wait_ms", [None, SECOND], ids=["under way", "done"])
@virtual
async def test_an_id_is_refused_for_other_parameters(wait_ms):
    world, client = await followed()
    for paused in (True, False):
        client.transmit(replication.Ask("same", "pause_all", {"paused": paused}))
        if wait_ms:
            await world.run(wait_ms)
    await world.run(SECOND)
    answers = [text for text in client.heard if isinstance(read_message(text), replication.Answer)]
    assert sorted("ID_REUSED" in text for text in answers) == [False, True]
    assert world.page.state.settings.paused_all
