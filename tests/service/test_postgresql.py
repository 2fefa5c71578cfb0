"""What PostgreSQL adds to the storage contract, which tests/storage runs on it: one leader, and a fence."""

import asyncio
import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from starwheel import Refused
from starwheel.ports import Change, Range, commit
from starwheel.service.postgresql.database import Down, Postgres, checked_url
from starwheel.service.storage import LeadLost, ThreadedStorage
from support.postgres import PostgresServer, Wire
from support.waiting import free_port, until

RECORD = [Change("jobs", "1", '"x"')]


@pytest.fixture
def connect():
    with contextlib.ExitStack() as sessions:
        yield lambda url: sessions.enter_context(contextlib.closing(Postgres(checked_url(url))))


def test_one_leads_and_only_that_one_can_write(postgres, connect):
    url = postgres.new_database()
    first, second = connect(url), connect(url)
    assert (first.try_to_lead("first"), second.try_to_lead("second"), second.leader()) == (
        True,
        False,
        "first",
    )
    with pytest.raises(LeadLost):
        second.write(RECORD)
    first.abort()
    until(lambda: second.try_to_lead("second"), 30, "the lock")
    with pytest.raises(LeadLost):
        first.write(RECORD)
    assert second.read("jobs") == {}


def test_a_leader_whose_session_is_still_open_is_fenced_by_its_term(postgres, connect):
    url = postgres.new_database()
    first, second = connect(url), connect(url)
    first.try_to_lead("first")
    first._ask("SELECT pg_advisory_unlock_all()")  # As a pooler does.
    assert second.try_to_lead("second")
    for attempt in (first.show_life, lambda: first.write(RECORD)):
        with pytest.raises(LeadLost):
            attempt()
    assert second.read("jobs") == {}


def test_each_schema_is_a_service_of_its_own(postgres, connect):
    url = postgres.new_database()
    postgres.sql("CREATE SCHEMA a; CREATE SCHEMA b", url)
    one, other = (connect(f"{url}?options=-csearch_path%3D{schema}") for schema in "ab")
    assert one.try_to_lead("a") and other.try_to_lead("b")
    one.write(RECORD)
    assert (other.read("jobs"), other.leader()) == ({}, "b")


def test_commits_are_synced_whatever_the_database_says(postgres, connect):
    url = postgres.new_database()
    postgres.sql(f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    assert connect(url)._ask("SHOW synchronous_commit") == [("on",)]


def test_a_write_whose_reply_is_lost_is_never_said_to_have_failed(postgres, connect):
    async def main(wire, url):
        database = connect(wire.to(url))
        database.try_to_lead("")
        storage, wire.drop_after = ThreadedStorage(database), b"starwheel_write"
        writing = commit(storage, RECORD)
        await storage.lost
        await asyncio.sleep(0.1)
        assert not writing.done()

    with Wire(postgres) as wire:
        asyncio.run(main(wire, url := postgres.new_database()))
    assert connect(url).read("jobs") == {"1": '"x"'}


def test_records_travel_as_they_are_since_escaping_a_large_import_would_cost_the_lead(postgres, connect):
    with Wire(postgres) as wire:
        database = connect(wire.to(postgres.new_database()))
        database.try_to_lead("")
        wire.drop_after = b'"x"'
        with pytest.raises(LeadLost):
            database.write(RECORD)


def test_a_write_that_the_server_refuses_is_told_in_one_line(postgres, connect):
    database = connect(postgres.new_database())
    database.try_to_lead("")
    database._ask("SET default_transaction_read_only = on")
    with pytest.raises(Refused, match=r"^cannot execute [A-Z ]+ in a read-only transaction$"):
        database.write(RECORD)


def test_a_database_that_cannot_serve_is_named(postgres, connect):
    postgres.sql("CREATE ROLE guest LOGIN")
    latin = postgres.new_database("TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
    for url, cause in {
        latin: "must be UTF8",
        f"{latin}_not": "does not exist",
        postgres.new_database().replace("starwheel@", "guest@"): "permission denied",
        latin.replace("starwheel@", "nobody@"): "does not exist",
        f"{postgres.new_database()}?options=-csearch_path%3Dnone": "the schema in its search_path",
        "sqlite:///x": "takes a URL",
    }.items():
        with pytest.raises(Refused, match=cause) as refusal:
            connect(url)
        assert not isinstance(refusal.value, Down)
    with pytest.raises(Down):
        connect(f"postgresql://127.0.0.1:{free_port()}/x")


def test_a_database_that_is_read_only_full_or_crowded_is_only_down(postgres, connect):
    """Or a service that starts just then would exit, with a status at which systemd gives up."""
    read_only, full, crowded = (postgres.new_database(f"CONNECTION LIMIT {most}") for most in (-1, -1, 0))
    connect(read_only), connect(full)
    postgres.sql(f"ALTER DATABASE {read_only.rpartition('/')[2]} SET default_transaction_read_only = on")
    postgres.fill_up(full, "starwheel_lead")
    for url, cause in {read_only: "read-only", full: "No space", crowded: "too many connections"}.items():
        with pytest.raises(Down, match=cause):
            connect(url).try_to_lead("")


def test_a_page_reads_only_its_own_rows_before_the_table_is_analysed(postgres, connect):
    database = connect(url := postgres.new_database())
    postgres.sql(
        "INSERT INTO starwheel_records SELECT 'runs', n, repeat('x', 1500) FROM generate_series(1, 5000) n",
        url,
    )
    database._ask("BEGIN")
    assert len(database.scan("runs", Range("", "~"), 50)) == 50
    assert database._ask("SELECT pg_stat_get_xact_tuples_returned('starwheel_records_pkey'::regclass)") == [
        (50,)
    ]


@pytest.mark.parametrize("password", ["hunter2%zz", "x@hunter2", "hunter2/x", "1/hunter2"])
def test_a_password_that_would_be_taken_for_an_address_is_refused_and_not_repeated(password):
    with pytest.raises(Refused) as refusal:
        checked_url(f"postgresql://me:{password}@127.0.0.1/x")
    assert "hunter2" not in str(refusal.value)
    assert checked_url("postgresql://me:a%40b?@127.0.0.1/x?application_name=a@b")


@pytest.mark.parametrize("url", ["postgresql://me:hunter2/x", "postgresql://me:hunter2%ff@127.0.0.1/x"])
def test_a_password_with_no_host_or_in_no_encoding_is_refused_and_not_repeated(url):
    with pytest.raises(Refused) as refusal:
        checked_url(url)
    assert "hunter2" not in str(refusal.value)


def test_a_server_that_falls_silent_just_after_the_connection_is_given_up(postgres, connect, monkeypatch):
    monkeypatch.setattr("starwheel.service.postgresql.database.SILENT_AFTER_S", 1)
    with ThreadPoolExecutor() as threads, Wire(postgres) as wire:
        wire.cut_at = b"pg_is_in_recovery"
        assert isinstance(threads.submit(connect, wire.to(postgres.new_database())).exception(20), Down)


def test_of_several_servers_the_primary_is_taken(postgres, connect):
    with PostgresServer() as replica:
        replica.sql("CREATE DATABASE twice OWNER starwheel")
        postgres.sql("CREATE DATABASE twice OWNER starwheel")
        replica.become_replica()
        first = f"postgresql://starwheel@127.0.0.1:{replica.port}"
        with pytest.raises(Down, match="replica"):
            connect(f"{first}/twice")
        with pytest.raises(Down):  # As in the middle of its own failover.
            connect(f"{first},127.0.0.1:{free_port()}/twice")
        assert connect(f"{first},127.0.0.1:{postgres.port}/twice").try_to_lead("")
