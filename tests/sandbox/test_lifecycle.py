"""Building, starting, stopping, and the state file."""

import asyncio
import contextlib
import os
import sqlite3
import sys
import time
from pathlib import Path

import pytest
from stellar_sdk import scval

from starwheel.errors import Refused
from starwheel.host.sandbox.settings import XLM
from support.sandbox import (
    METER,
    OPERATOR,
    STATE_FILE,
    Client,
    new_sandbox,
    return_value,
    running_sandbox,
    skip_ledgers,
    stepped,
)

HEALTH = b'{"jsonrpc": "2.0", "id": 1, "method": "getHealth"}'

CALL_UNTIL_KILLED = """
import asyncio, pathlib, sys
from stellar_sdk import scval
from starwheel.host.sandbox.settings import XLM
from support.sandbox import skip_ledgers
from support.sandbox import METER, Client, running_sandbox

async def main():
    async with running_sandbox(pathlib.Path(sys.argv[1]), ledger_seconds=0.01) as sandbox:
        client = Client(sandbox)
        while True:
            count = await client.invoke(METER, "snapshot", scval.to_symbol("m"), scval.to_uint64(1))
            print(count, await client.ledger(), flush=True)

asyncio.run(main())
"""


def install_cargo(directory, monkeypatch, build):
    """A stand-in for cargo, whose `build` runs the given shell commands."""
    metadata = '{"packages": [{"dependencies": [{"source": "registry"}]}]}'
    cargo = directory / "cargo"
    cargo.write_text(f"#!/bin/sh\nif [ $2 = metadata ]; then echo '{metadata}'; exit; fi\n{build}\n")
    cargo.chmod(0o755)
    monkeypatch.setenv("PATH", f"{directory}:{os.environ['PATH']}")


async def failure(directory, **options):
    async with new_sandbox(directory, **options) as sandbox:
        with pytest.raises(Refused) as refusal:
            await sandbox.ready()
        assert (sandbox.describe()["state"], sandbox.describe()["detail"]) == ("failed", str(refusal.value))
    return str(refusal.value)


async def test_ledgers_close_by_themselves_and_time_never_goes_back(tmp_path, monkeypatch):
    started = int(time.time())
    async with running_sandbox(tmp_path, ledger_seconds=0.02) as sandbox:
        client = Client(sandbox)
        assert await client.invoke(METER, "snapshot", scval.to_symbol("m"), scval.to_uint64(1)) == 1
        before = await client.server.get_latest_ledger()
        assert started <= before.close_time <= time.time()
        monkeypatch.setattr(time, "time", lambda: started - 3600)
        await client.until_ledger(before.sequence + 3)
        assert (await client.server.get_latest_ledger()).close_time >= before.close_time


async def test_state_survives_a_kill(tmp_path):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-c", CALL_UNTIL_KILLED, tmp_path, stdout=asyncio.subprocess.PIPE, env=environment
    )
    for _ in range(5):
        count, ledger = map(int, (await child.stdout.readline()).split())
    child.kill()
    await child.communicate()
    async with stepped(tmp_path) as net:
        calls = (await net.server.load_account(OPERATOR.public_key)).sequence - (1 << 32)
        assert await net.count("m", 1) == calls >= count
        assert await net.ledger() > ledger


async def test_the_first_format_still_opens(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / STATE_FILE)) as db:
        db.executescript((Path(__file__).parent / "fixtures/state-1.sql").read_text())
        (old_hash,) = db.execute("SELECT hash FROM transactions").fetchone()
    async with stepped(tmp_path) as net:
        assert await net.units(OPERATOR.public_key) == 100_000_000 * XLM
        assert return_value(await net.server.get_transaction(old_hash.hex())) == 1
        landed = await net.land(await net.snapshot())
        assert return_value(landed) == 2
        assert (await net.server.get_events(landed.ledger)).events


async def test_the_first_formats_entries_get_a_full_life_once(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / STATE_FILE)) as db:
        db.executescript((Path(__file__).parent / "fixtures/state-1.sql").read_text())
    skip_ledgers(tmp_path, 200_000)
    async with stepped(tmp_path) as net:
        assert (await net.snapshot()).transaction.fee < XLM // 100
    skip_ledgers(tmp_path, 2_073_600)
    async with stepped(tmp_path) as net:
        assert (await net.snapshot()).transaction.fee > XLM


async def test_newer_or_damaged_state_is_left_untouched(tmp_path):
    state = tmp_path / STATE_FILE
    with contextlib.closing(sqlite3.connect(state)) as db:
        db.execute("PRAGMA user_version = 4")
    for content, message in [(state.read_bytes(), "newer Starwheel"), (b"text" * 99, "not a database")]:
        state.write_bytes(content)
        assert message in await failure(tmp_path)
        assert state.read_bytes() == content


async def test_one_state_file_serves_one_sandbox(net, tmp_path):
    assert "Another Starwheel is running" in await failure(tmp_path)
    assert return_value(await net.land(await net.snapshot())) == 1


async def test_a_dead_host_is_replaced_and_none_outlives_the_sandbox(tmp_path):
    async with stepped(tmp_path) as net:
        first = net.network._engine._process
        first.kill()
        await first.wait()
        assert return_value(await net.land(await net.snapshot())) == 1
        second = net.network._engine._process
    assert second.returncode is not None
    assert (await net.sandbox.rpc(HEALTH))["error"]["message"] == "The sandbox has stopped."


async def test_the_host_exits_when_its_input_closes(net):
    process = net.network._engine._process
    process.stdin.close()
    assert await process.wait() == 0


async def test_cargo_is_needed_only_for_the_first_start(net, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "Install Rust" in await failure(tmp_path / "cold", cache_dir=tmp_path / "cache")
    async with stepped(tmp_path / "warm") as warm:
        assert await warm.count("m", 1) == 0


async def test_a_failed_build_names_its_cause(tmp_path, monkeypatch):
    install_cargo(tmp_path, monkeypatch, "echo 'error: linker cc not found' >&2; exit 101")
    assert "linker cc not found" in await failure(tmp_path, cache_dir=tmp_path)


async def test_builds_take_turns_and_stop_with_the_sandbox(tmp_path, monkeypatch):
    # The stand-in and its child hold a pipe open, so its end shows that both are gone.
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    install_cargo(tmp_path, monkeypatch, f"exec 3> {pipe}; sleep 600 & echo building >&3; wait")
    async with (
        new_sandbox(tmp_path / "first", cache_dir=tmp_path) as first,
        new_sandbox(tmp_path / "second", cache_dir=tmp_path) as second,
    ):
        reader = await asyncio.to_thread(pipe.open)
        assert await asyncio.to_thread(reader.readline) == "building\n"
        assert "after any other build" in second.describe()["detail"]
        described = first.describe()
        assert (described["state"], described["aliases"]["meter"]) == ("building", METER)
        assert (await first.rpc(HEALTH))["error"]["message"] == described["detail"]
        with pytest.raises(Refused, match="Building"):
            await first.fund(OPERATOR.public_key)
    with reader:
        assert reader.read() == ""
