"""Real services on one real PostgreSQL, through deaths, freezes, a cut wire and the database's own crash."""

import asyncio
import random
import signal
import threading
import time
from itertools import pairwise
from urllib.parse import quote

import pytest
from stellar_sdk import scval

from support.members import TICK, TICKS, handler_job, names
from support.postgres import PostgresServer, Wire
from support.punctual import Punctual, configuration
from support.relay import Lost, Relay
from support.sandbox import METER, NATIVE, OPERATOR, Client
from support.service import rare_job
from support.waiting import free_port, until


@pytest.fixture
def ticks(tmp_path):
    (tmp_path / "ticks").touch()
    return lambda: [tuple(map(int, line.split())) for line in (tmp_path / "ticks").read_text().splitlines()]


def test_a_standby_serves_the_api_with_the_leaders_guards_and_runs_nothing(postgres, join, ticks):
    url = postgres.new_database()
    leader, standby = join(url, jobs=[TICK]), join(url, jobs=[TICK])
    assert (leader.leads, standby.leads) == (True, False)
    standby.ask("create", job=handler_job("made at the standby"))
    assert names(standby) == names(leader) == ["made at the standby", "tick"]
    until(lambda: standby.health() == 200, 60, "health")
    cookie, own = standby.cookie(), standby.url.rstrip("/")

    def status(method, path, **headers):
        return standby.http(method, path, token="", headers=headers).status

    assert (
        status("GET", "api/jobs", Cookie=cookie)
        == status("POST", "api/list", Cookie=cookie, Origin=own)
        == 200
    )
    assert status("GET", "api/jobs") == status("GET", "metrics") == 401
    assert status("POST", "api/list", Cookie=cookie) == 403
    assert status("POST", "api/list", Cookie=cookie, Origin=leader.url.rstrip("/")) == 403
    assert status("GET", "api/jobs", Cookie=cookie, Host="other.example") == 403
    assert "give --token-file" in standby.cli("jobs").stderr
    token = f"--token-file={leader.state / 'operator.token'}"
    assert "made at the standby" in standby.cli("jobs", token).stdout
    until(lambda: len(ticks()) > 2, 60, "ticks")
    assert {pid for _, pid in ticks()} == {leader.process.pid}
    assert (standby.stop(), leader.stop()) == (0, 0)


@pytest.mark.parametrize("fault", ["frozen", "cut off"])
def test_a_leader_that_comes_back_commits_nothing_and_stands_by(fault, postgres, join, ticks):
    url = postgres.new_database()
    with Wire(postgres) as wire:
        old, new = join(wire.to(url), jobs=[TICK]), join(url)
        until(ticks, 60, "a tick")
        time.sleep(1.5 - time.time() % 1)  # Between two ticks.
        if fault == "frozen":
            old.process.send_signal(signal.SIGSTOP)
        else:
            wire.is_cut = True
            until(lambda: old.health() != 200, 60, "ill health")
        try:
            until(lambda: ticks()[-1][1] == new.process.pid, 90, "the takeover")
            new.ask("create", job=handler_job("since"))
        finally:
            old.process.send_signal(signal.SIGCONT)
            wire.is_cut = False
        old.wait_for_output("Standing by", 90)
        until(lambda: old.health() == 200, 60, "health")
        assert (names(old), old.leads, new.leads) == (["since", "tick"], False, True)
    times = [at for at, _ in ticks()]
    assert len(times) == len(set(times))


def test_while_the_database_is_down_nothing_starts_and_then_the_missed_policies_apply(join, ticks):
    with PostgresServer() as server:
        url = server.new_database()
        members = [join(url, jobs=[TICK, TICK | {"name": "latest", "missed": "latest"}]), join(url)]
        until(ticks, 60, "a tick")
        server.crash()
        for member in members:
            member.wait_for_output("database cannot be used")
            until(lambda member=member: member.health() == 503, 60, "ill health")
        before, late = len(ticks()), join(url)  # This one starts in the outage.
        time.sleep(3)
        assert (len(ticks()), late.health(), late.http("GET", "api/jobs").status) == (before, 503, 503)
        assert late.http("GET", "").text == "The database does not answer, so no job starts.\n"
        server.start()
        until(lambda: len(ticks()) > before + 6 and late.health() == 200, 90, "the catch-up")
        assert sum(member.leads for member in (*members, late)) == 1
        missed = late.get("api/runs?state=missed")["runs"]
        assert {run["name"] for run in missed} == {"latest"}


def test_a_full_database_starts_nothing_and_loses_nothing_even_across_a_takeover(postgres, join, ticks):
    url = postgres.new_database()
    old, new = join(url, jobs=[TICK]), join(url)
    until(ticks, 60, "a tick")
    time.sleep(1.5 - time.time() % 1)  # Between two ticks.
    postgres.fill_up(url, "starwheel_records")
    until(lambda: old.health() == 503, 60, "ill health")
    before = ticks()
    assert (old.leads, new.health()) == (True, 503)
    old.kill()
    new.wait_for_output("Nothing can be saved.*No space")
    until(lambda: new.leads, 60, "the takeover")
    assert (ticks(), new.health()) == (before, 503)
    postgres.make_room(url)
    until(lambda: len(ticks()) > len(before) + 1 and new.health() == 200, 60, "the catch-up")
    times = [at for at, _ in ticks()]
    assert times == list(range(times[0], times[-1] + 1))


def test_a_password_is_taken_from_each_place_and_shown_nowhere(join, tmp_path):
    password, passfile = "hunter2@/:%?#& é", tmp_path / "pgpass"
    passfile.touch(0o600)
    passfile.write_text("*:*:*:starwheel:" + password.replace(":", "\\:"), encoding="utf-8")
    with PostgresServer() as server:
        url = server.new_database()
        server.set_password(password)
        right, wrong = (url.replace("@", f":{quote(each, safe='')}@") for each in (password, "hunter2"))
        members = [
            join(right),
            join(url, env={"PGPASSWORD": password}),
            join(url, env={"PGPASSFILE": passfile}),
        ]
        assert [each.leads or "Standing by" in each.output for each in members] == [True] * 3
        leader, backup = members[0], tmp_path / "backup"
        assert leader.cli("backup", backup).returncode == 0
        shown = [backup.read_text(), leader.http("GET", "metrics").text]
        shown += [file.read_text() for file in leader.state.iterdir()]
        for option, cause in {"--database": "authentication failed", "--databse": "unrecognized"}.items():
            done = leader.cli("run", f"--state={tmp_path / 'new'}", f"--port={free_port()}", option, wrong)
            assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
            shown.append(done.stderr)
        server.crash()
        leader.wait_for_output("database cannot be used")
        server.start()
        server.set_password("changed")
        for member in members:
            member.wait_for_output("authentication failed")  # And not only the first cause of the outage.
            shown += [member.output, *(member.http("GET", path).text for path in ("healthz", "api/jobs"))]
        assert [text for text in shown if "hunter2" in text] == []


def test_a_command_whose_commit_had_no_reply_happens_once_when_it_is_sent_again(postgres, join):
    with Wire(postgres) as wire:
        service = join(wire.to(postgres.new_database()))
        request = "POST", "api/create", {"job": handler_job("unheard")}
        wire.drop_after = b"unheard"
        with pytest.raises(OSError):
            service.http(*request, headers={"Idempotency-Key": "k"})
        until(lambda: service.output.count("Sign in ") == 2, 90, "its new start")
        assert names(service) == ["unheard"]
        assert service.http(*request, headers={"Idempotency-Key": "k"}).json == {"result": 1}


def test_a_takeover_follows_its_own_file_unless_a_newer_one_was_applied(postgres, join):
    url = postgres.new_database()
    first, second = join(url, jobs=[handler_job("v1")]), join(url, jobs=[handler_job("v1")])
    assert first.cli("apply", first.write_jobs([handler_job("v2")]), "--yes").returncode == 0
    first.stop()
    until(lambda: second.leads, 60, "the takeover")
    assert names(second) == ["v2"]

    third = join(url, jobs=[handler_job("v3")])
    second.stop()
    until(lambda: third.leads, 60, "the takeover")
    assert names(third) == ["v3"]

    fourth = join(url, jobs=[rare_job("with no sandbox")])
    third.stop()
    until(lambda: fourth.leads, 60, "the takeover")
    assert (names(fourth), fourth.health()) == (["v3"], 503)
    fourth.ask("apply", file="jobs.json", jobs=[handler_job("v4")])
    until(lambda: fourth.health() == 200, 60, "health")


def test_a_backup_moves_the_state_there_and_back(postgres, join, service, ticks, tmp_path):
    options = {"sandbox": False, "handlers": TICKS, "env": {"TICKS": tmp_path / "ticks"}}
    homes = [service(**options), join(postgres.new_database()), service(**options)]
    homes[0].ask("create", job=TICK)
    for number, (old, new) in enumerate(pairwise(homes)):
        until(lambda old=old: ticks() and ticks()[-1][1] == old.process.pid, 60, "a tick")
        for home, *command in ((old, "backup", "--handover"), (new, "restore", "--yes")):
            done = home.cli(*command, tmp_path / f"move-{number}")
            assert done.returncode == 0, done.stderr
    until(lambda: ticks()[-1][1] == homes[2].process.pid, 60, "a tick")
    times = sorted(at for at, _ in ticks())
    assert times == list(range(times[0], times[-1] + 1))


def test_a_forgotten_or_wrong_option_starts_nothing(postgres, join, service):
    url, other = postgres.new_database(), postgres.new_database()
    shared, alone = join(url), service(sandbox=False)
    token = shared.operator_token
    assert (shared.stop(), alone.stop()) == (0, 0)
    refusals = [
        (shared.cli("run", f"--port={shared.port}"), "keeps its state in PostgreSQL"),
        (shared.cli("run", f"--port={shared.port}", f"--database={url}_not"), "does not exist"),
        (shared.cli("run", f"--port={shared.port}", f"--database={other}"), "it is not the one"),
        (shared.cli("jobs"), "No service is running"),
        (alone.cli("run", f"--port={alone.port}", f"--database={url}"), "a new --state folder"),
    ]
    for done, cause in refusals:
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert shared.operator_token == token


def test_a_lost_token_is_replaced_through_the_database_once_all_are_stopped(postgres, join):
    def on(url, *command):
        return leader.cli(*command, f"--database={url}")

    url, add = postgres.new_database(), ("token", "add", "ann", "--role=operator")
    leader = join(url, jobs=[handler_job("kept")])
    assert "A service is running on that database" in on(url, *add).stderr
    assert leader.stop() == 0
    assert "holds no service's state" in on(postgres.new_database(), *add).stderr
    assert "needs a running service" in on(url, "resume", "--all").stderr
    assert "kept" in on(url, "jobs").stdout
    token = on(url, *add).stdout.strip()
    leader.start()
    assert [job["name"] for job in leader.get("api/jobs", token)] == ["kept"]


def test_a_backup_of_stopped_services_restores_into_others(postgres, join, tmp_path):
    urls = postgres.new_database(), postgres.new_database()
    old, new = join(urls[0]), join(urls[1])
    old.ask("create", job=handler_job("kept"))
    assert (old.stop(), new.stop()) == (0, 0)
    for url, command in zip(urls, (["backup"], ["restore", "--yes"]), strict=True):
        done = old.cli(*command, tmp_path / "backup", f"--database={url}")
        assert done.returncode == 0, done.stderr
    assert "kept" in new.cli("jobs", f"--database={urls[1]}").stdout


def test_a_command_that_loses_the_database_says_so_and_ends(postgres, join):
    url = postgres.new_database()
    member = join(url)
    assert member.stop() == 0
    with Wire(postgres) as wire:
        wire.drop_after = b"lost-reply"
        done = member.cli("token", "add", "lost-reply", "--role=viewer", f"--database={wire.to(url)}")
    assert (done.returncode, done.stdout) == (1, "")
    assert "The database was lost" in done.stderr


def test_calls_land_once_through_deaths_and_crashes_of_the_database(serve, join):
    chance, jobs = random.Random(17), Punctual(serve(ledger_seconds=0.1))
    with PostgresServer() as server:
        url = server.new_database()
        members = [join(url, **jobs.options) for _ in range(2)]

        def leader():
            return until(lambda: next((each for each in members if each.leads), None), 90, "a leader")

        for fault in ["kill", "kill", "database", "freeze", "kill", "database", "kill", "kill"]:
            victim = leader()
            time.sleep(chance.uniform(0.5, 2))
            if fault == "kill":
                victim.kill()
                victim.start()
            elif fault == "database":
                server.crash()
                until(lambda victim=victim: not victim.leads, 60, "its end")
                server.start()
            else:
                victim.process.send_signal(signal.SIGSTOP)
                try:
                    until(lambda: all(each.leads for each in members), 90, "the takeover")
                finally:
                    victim.process.send_signal(signal.SIGCONT)
                until(lambda victim=victim: not victim.leads, 60, "its end")
        jobs.finish_and_check(leader())


def test_each_event_runs_once_and_in_order_across_a_takeover(serve, postgres, join):
    network = serve(ledger_seconds=0.2)
    network.wait_for_sandbox()
    client, url, numbers = Client(network.rpc_url), postgres.new_database(), list(range(1, 8))
    [customer] = asyncio.run(client.new_accounts(1))
    echo = {
        "name": "echo",
        "network": "local",
        "owner": "payer",
        "on": {"contract": NATIVE, "event": "transfer", "where": {"from": customer.public_key}},
        "contract": "meter",
        "function": "snapshot",
        "args": {"meter": "echo", "at": "{{event.amount}}"},
    }

    def emit(some):
        for number in some:
            parties = (scval.to_address(key.public_key) for key in (customer, OPERATOR))
            asyncio.run(client.invoke(NATIVE, "transfer", *parties, scval.to_int128(number), source=customer))

    def runs(member):
        return member.get("api/runs")["runs"][::-1]

    with Relay(network.rpc_url) as relay:
        sent, healed = threading.Event(), threading.Event()

        def lose_news_of_a_call(request, reply):
            if request.method == "sendTransaction":
                sent.set()
            if sent.is_set() and not healed.is_set() and request.method != "getEvents":
                raise Lost

        options = {"jobs": [echo], "config": configuration(relay.url), "env": {"PAYER": OPERATOR.secret}}
        old, new = join(url, **options), join(url, **options)
        emit(numbers[:1])
        until(lambda: [run["state"] for run in runs(old)] == ["succeeded"], 60, "the first run")
        relay.after = lose_news_of_a_call
        emit(numbers[1:4])  # One is in flight, and two wait behind it.
        assert sent.wait(60)
        new.process.send_signal(signal.SIGSTOP)
        try:
            old.kill()
            emit(numbers[4:6])  # Nobody leads.
        finally:
            healed.set()
            new.process.send_signal(signal.SIGCONT)
        until(lambda: new.leads, 60, "the takeover")
        emit(numbers[6:])
        until(lambda: sum(run["state"] != "running" for run in runs(new)) >= len(numbers), 90, "the runs")
        # A cause would say that only the ledger's nonce had stopped a second try.
        assert [(run["event"]["fields"]["amount"], run["state"], run["cause"]) for run in runs(new)] == [
            (number, "succeeded", None) for number in numbers
        ]
        assert [run["resumes"] for run in runs(new)] == [0, 1, 0, 0, 0, 0, 0]
    events = asyncio.run(client.server.get_events(runs(new)[0]["event"]["ledger"])).events
    assert [scval.to_native(each.topic[-1]) for each in events if each.contract_id == METER] == numbers


def test_a_claim_whose_commit_had_no_reply_is_neither_run_twice_nor_forgotten(postgres, join, ticks):
    url = postgres.new_database()
    with Wire(postgres) as wire:
        old, new = join(wire.to(url), jobs=[TICK]), join(url)
        until(ticks, 60, "a tick")
        wire.drop_after = b"[[1,"  # Only a claim lists the job so.
        until(lambda: ticks()[-1][1] == new.process.pid, 90, "the takeover")
        [unheard] = new.get("api/runs?state=interrupted")["runs"]
        times = [at for at, _ in ticks()]
        assert sorted([*times, int(unheard["id"].partition("@")[2]) // 1_000]) == list(
            range(times[0], times[-1] + 1)
        )
        old.wait_for_output("no longer leads")


def test_the_file_that_was_read_last_counts_whoever_leads_first(postgres, join):
    url = postgres.new_database()
    first, second, third = (join(url, jobs=[handler_job(name)]) for name in ("v1", "v2", "v3"))
    third.process.send_signal(signal.SIGSTOP)
    try:
        first.stop()
        until(lambda: second.leads, 60, "the takeover")
    finally:
        third.process.send_signal(signal.SIGCONT)
    assert names(second) == ["v2"]
    second.stop()
    until(lambda: third.leads, 60, "the takeover")
    assert names(third) == ["v3"]


def test_a_file_that_changes_nothing_counts_as_applied(postgres, join):
    url, as_they_are = postgres.new_database(), {"file": "jobs.json", "jobs": [handler_job("v1")]}
    first, second = join(url, jobs=[handler_job("v1")]), join(url, jobs=[handler_job("called off")])
    first.ask("apply", **as_they_are)
    first.stop()
    until(lambda: second.leads, 60, "the takeover")
    assert names(second) == ["v1"]

    third = join(url, jobs=[rare_job("with no sandbox")])
    second.stop()
    until(lambda: third.leads, 60, "the takeover")
    assert third.health() == 503
    third.ask("apply", **as_they_are)
    until(lambda: third.health() == 200, 20, "health")


def test_a_file_that_was_read_in_an_outage_gives_way_to_one_applied_since(postgres, join):
    url = postgres.new_database()
    with Wire(postgres) as wire:
        first, wire.is_cut = join(url, jobs=[handler_job("v1")]), True
        second = join(wire.to(url), jobs=[handler_job("v1")])
        first.ask("apply", file="jobs.json", jobs=[handler_job("v2")])
        first.stop()
        wire.is_cut = False
        until(lambda: second.leads, 60, "the takeover")
        assert names(second) == ["v2"]


def test_a_file_is_followed_though_the_lead_was_lost_before_that(postgres, join):
    with Wire(postgres) as wire:
        wire.drop_after = b"claims"  # Which the start reads.
        service = join(wire.to(postgres.new_database()), jobs=[handler_job("v1")])
        service.wait_for_output("no longer leads")
        assert names(service) == ["v1"]


def test_a_stop_that_comes_as_the_lead_is_lost_is_heeded(postgres, join):
    stopped_in_the_last_flush = """
import logging, os, time

class Slow(logging.NullHandler):
    def flush(self):
        os.kill(os.getpid(), 15)
        time.sleep(0.2)

kept = Slow()
"""
    with Wire(postgres) as wire:
        service = join(wire.to(postgres.new_database()), handlers=stopped_in_the_last_flush)
        wire.drop_after = b""
        assert service.process.wait(20) == 0


def test_a_leader_that_is_only_busy_as_with_a_large_import_keeps_the_lead(postgres, join):
    busy = "import signal, time; signal.signal(signal.SIGUSR1, lambda *_: (time.sleep(13), print('Done.')))"
    url = postgres.new_database()
    leader, standby = join(url, handlers=TICKS + busy), join(url)
    leader.process.send_signal(signal.SIGUSR1)
    leader.wait_for_output("Done")
    assert not standby.leads
    standby.ask("create", job=handler_job("since"))
    assert leader.leads
