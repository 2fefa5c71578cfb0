"""Handlers on real threads, against the real scheduler and SQLite, in real time."""

import asyncio
import contextvars
import functools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import pytest

from starwheel import Refused
from starwheel.api.queries import ListRuns
from starwheel.model.call import Outcome
from starwheel.service import home
from starwheel.service.pool import Pool
from starwheel.service.sqlite import Sqlite
from starwheel.service.storage import ThreadedStorage
from starwheel.service.threads import HandlerThreads
from starwheel.service.timekeeping import now
from support.world import METER, OPERATOR

PATIENCE_S = 30
ABOUT = {"operator_seed": "", "operator_address": OPERATOR, "passphrase": "p", "aliases": {"meter": METER}}


class Submitter:
    """Each call ends when the test says so."""

    def __init__(self):
        self.calls, self.withdrawn, self.at_once = [], [], True

    async def open(self, report):
        return []

    def submit(self, order, withdrawn):
        self.calls.append(outcome := asyncio.get_running_loop().create_future())
        if self.at_once:
            outcome.set_result(Outcome("succeeded", value=order.operation.args, has_value=True))
        return outcome

    def withdraw(self, call_id):
        self.withdrawn.append(call_id)

    def amend(self, _): ...
    def acknowledge(self, _): ...
    async def close(self): ...


class Service(home.Service):
    def _adapters(self):
        self.submitter, self.app, self.keys.addresses = (
            Submitter(),
            self.surroundings.apps.app("a"),
            {OPERATOR},
        )
        return replace(super()._adapters(), submitter=self.submitter)

    async def ended(self, count):
        """The runs, oldest first, once so many have ended."""
        async with asyncio.timeout(PATIENCE_S):
            while len(self.runs) < count:
                await asyncio.sleep(0.005)
        return self.runs


def in_a_service(test):
    async def main(*args, **kwargs):
        sandbox = SimpleNamespace(describe=lambda: ABOUT)
        storage = ThreadedStorage(Sqlite(":memory:"))
        service = await Service.open(
            home.Surroundings(storage, None, threads=HandlerThreads(), sandbox=sandbox)
        )
        service.runs = []
        service.leader.on_run.append(service.runs.append)
        await service.start()
        await test(service, *args, **kwargs)
        await service.leader.stop()

    wrapper = functools.wraps(test)(lambda *args, **kwargs: asyncio.run(main(*args, **kwargs)))
    wrapper.__wrapped__ = functools.partial(test, None)  # For pytest, which reads the parameters.
    return wrapper


@pytest.mark.parametrize("kind", ["plain", "async", "async after a call"])
@in_a_service
async def test_200_handlers_that_block_are_all_at_work_at_once_and_the_api_answers(service, kind):
    everyone = threading.Barrier(201, timeout=PATIENCE_S)

    def plain(job):
        everyone.wait()

    async def blocking(job):
        if kind.endswith("call"):
            await job.invoke("meter", "snapshot")
        everyone.wait()

    for _ in range(200):
        service.app.task(now(), plain if kind == "plain" else blocking)
    while everyone.n_waiting < 200 and not everyone.broken:
        await asyncio.sleep(0.005)
    assert {run.state for run in (await service.leader.dispatcher.send(ListRuns())).runs} == {"running"}
    everyone.wait()
    assert {run.state for run in await service.ended(200)} == {"succeeded"}


@in_a_service
async def test_async_handlers_that_begin_together_keep_their_own_context_and_task(service):
    mine, seen = contextvars.ContextVar("mine", default=None), []

    async def handler(job, number):
        before, _ = mine.get(), mine.set(number)
        job.again_in("days", 1)  # Which works only in its own run.
        if number % 10 == 3:
            asyncio.current_task().cancel()
        elif number % 10 == 7:
            async with asyncio.timeout(PATIENCE_S):
                await asyncio.sleep(0.01)
        seen.append((before, mine.get() == number))

    at = now() + 300
    for number in range(200):
        service.app.task(at, handler, [number])
    assert {run.state for run in await service.ended(200)} == {"succeeded"}
    assert seen == [(None, True)] * 200


@in_a_service
async def test_on_cron_may_block_too(service):
    released = threading.Event()
    service.app.on_cron(lambda event, last: released.wait(PATIENCE_S) if event.tag == "a" else released.set())
    service.app.cron.delay(0, "a")
    service.app.cron.delay(20, "b")
    await service.ended(2)
    assert released.is_set()


@in_a_service
async def test_entries_and_tasks_are_added_listed_and_removed_from_many_threads(service):
    app = service.app
    app.on_cron(print)

    def churn(number):
        for turn in range(20):
            app.cron.add("0 0 1 1 *", f"{number} {turn}")
            assert len(app.cron.ls(f"{number} {turn}")) == 1
            task = app.task(now() + 10**9, print, name=f"{number} {turn}")
            assert task in app.tasks()
            if turn % 2:
                assert app.cron.rm("0 0 1 1 *", f"{number} {turn}")
                task.delete()

    def crowd(job):
        with ThreadPoolExecutor(8) as threads:
            list(threads.map(churn, range(8)))

    app.task(now(), crowd)
    assert [run.state for run in await service.ended(1)] == ["succeeded"]
    assert len(app.cron.ls()) == len({task.id() for task in app.tasks()}) == 80


@in_a_service
async def test_every_method_of_a_job_runs_on_the_schedulers_thread(service):
    threads, control = set(), service.leader._control
    for owner, names in ((control.editing, ("rearm", "change")), (control, ("cancel", "delete"))):
        for name in names:
            method = getattr(owner, name)
            setattr(
                owner, name, lambda *args, method=method: (threads.add(threading.get_ident()), method(*args))
            )

    def handler(job, value):
        job.again_in("days", 1)
        job.set_args([2])
        job.set_owner("operator")
        with service.app.scheduled_execution(print, now() + 10**6) as status:
            assert status.next_fire
        job.cancel()
        job.delete()

    service.app.task(now(), handler)
    assert [run.state for run in await service.ended(1)] == ["succeeded"]
    assert threads == {threading.get_ident()}


@in_a_service
async def test_calls_can_be_gathered_and_a_plain_handler_can_wait_for_one(service):
    got = []

    async def both(job):
        receipts = await asyncio.gather(*(job.invoke("meter", "f", {"n": n}) for n in (1, 2)))
        got.extend(receipt.value for receipt in receipts)

    service.app.task(now(), both)
    await service.ended(1)
    service.app.task(now(), lambda job: got.append(asyncio.run(job.invoke("meter", "f", {"n": 3})).value))
    await service.ended(2)
    assert got == [{"n": 1}, {"n": 2}, {"n": 3}]


@in_a_service
async def test_a_call_that_ends_just_as_its_handler_gives_up_cannot_be_made_again(service):
    service.submitter.at_once = False
    waiting, has_ended = threading.Event(), threading.Event()

    async def impatient(job):
        call = asyncio.ensure_future(job.invoke("meter", "pay"))
        await asyncio.sleep(0)
        waiting.set()
        has_ended.wait(PATIENCE_S)  # So this loop has not yet heard.
        call.cancel()
        with suppress(asyncio.CancelledError):
            await call
        await job.invoke("meter", "pay")

    job = service.app.task(now(), impatient)._record
    while not (waiting.is_set() and service.submitter.calls):
        await asyncio.sleep(0.005)
    service.submitter.calls[0].set_result(Outcome("succeeded"))
    while job.run.open_calls:
        await asyncio.sleep(0.005)
    has_ended.set()
    [run] = await service.ended(1)
    assert len(service.submitter.calls) == 1 and "may land twice" in str(run.cause)


@in_a_service
async def test_a_handler_that_times_out_is_cancelled_or_can_make_no_more_calls(service):
    released, seen = threading.Event(), []

    def stuck(job):
        released.wait(PATIENCE_S)
        try:
            job.invoke("meter", "pay")
        except Refused:
            seen.append("refused")

    async def sleepy(job):
        try:
            await asyncio.sleep(PATIENCE_S)
        finally:
            seen.append("cancelled")

    for handler in (stuck, sleepy):
        service.app.task(now(), handler, timeout_ms=500)
    assert {str(run.cause) for run in await service.ended(2)} == {"Timed out after 0.5 s."}
    released.set()
    async with asyncio.timeout(PATIENCE_S):
        while len(seen) < 2:
            await asyncio.sleep(0.005)
    assert (sorted(seen), service.submitter.calls) == (["cancelled", "refused"], [])


@pytest.mark.parametrize("error", [SystemExit, KeyboardInterrupt, StopIteration, asyncio.CancelledError])
@in_a_service
async def test_whatever_a_handler_raises_fails_only_its_run(service, error):
    def plain(job):
        raise error

    async def awaited(job):
        raise error

    for handler in (plain, awaited):
        service.app.task(now(), handler)
    service.app.task(now() + 50, lambda job: asyncio.sleep(0))
    assert sorted(run.state for run in await service.ended(3)) == ["failed", "failed", "succeeded"]


@in_a_service
async def test_a_handler_that_raises_generator_exit_later_fails_its_run(service):
    def handler(job):
        time.sleep(0.2)
        raise GeneratorExit

    service.app.task(now(), handler)
    assert [run.state for run in await service.ended(1)] == ["failed"]


@in_a_service
async def test_a_result_that_cannot_be_shown_does_not_keep_its_run_from_ending(service):
    class Hostile:
        def __repr__(self):
            raise SystemExit

    deep = functools.reduce(lambda inner, _: [inner], range(700), [])
    for result in (Hostile(), deep):
        service.app.task(now(), lambda job, result=result: result)
    assert {run.state for run in await service.ended(2)} == {"succeeded"}


@in_a_service
async def test_an_async_handler_that_can_have_no_event_loop_fails_at_once(service, monkeypatch):
    def no_more_files():
        raise OSError("Too many open files")

    monkeypatch.setattr(asyncio, "new_event_loop", no_more_files)
    service.app.task(now(), lambda job: asyncio.sleep(0))
    [run] = await service.ended(1)
    assert "Too many open files" in str(run.cause)


@in_a_service
async def test_an_error_keeps_no_url(service):
    def fetch(job):
        raise OSError("404 for https://rpc.invalid/hush, Pool(host='hush.invalid') with url: /v1?key=hush")

    service.app.task(now(), fetch)
    [run] = await service.ended(1)
    assert "404" in str(run.cause) and "hush" not in str(run.cause)


@in_a_service
async def test_a_task_that_a_handler_leaves_behind_goes_on(service):
    go_on, done, kept = threading.Event(), threading.Event(), []

    async def later():
        await asyncio.to_thread(go_on.wait, PATIENCE_S)
        done.set()

    async def handler(job):
        kept.append(asyncio.create_task(later()))

    service.app.task(now(), handler)
    await service.ended(1)
    go_on.set()
    assert await asyncio.to_thread(done.wait, PATIENCE_S)


@in_a_service
async def test_a_stop_waits_for_a_handler_that_is_nearly_done(service):
    began = threading.Event()
    service.app.task(now(), lambda job: (began.set(), time.sleep(0.2)))
    await asyncio.to_thread(began.wait, PATIENCE_S)
    await service.stop()
    assert [run.state for run in service.runs] == ["succeeded"]


def test_threads_are_used_again():
    pool, threads, done = Pool(suppress), set(), threading.Semaphore(0)
    for _ in range(20):
        for _ in range(500):
            pool.put(lambda _: (threads.add(threading.current_thread()), done.release()))
        assert all(done.acquire(timeout=PATIENCE_S) for _ in range(500))
    assert len(threads) < 500


@in_a_service
async def test_a_cron_entry_calls_from_its_thread(service):
    @service.app.on_cron
    async def on_cron(event, last):
        assert (await event.job.invoke("meter", "snapshot", {"by": event.job.address()})).value == {
            "by": OPERATOR
        }

    service.app.cron.delay(0, "t")
    [run] = await service.ended(1)
    assert (run.state, run.tally.landed) == ("succeeded", 1)
