"""Talks to the Rust program that holds the Soroban host. crate/src/main.rs gives the protocol."""

import asyncio
import contextlib
import json
import os
from base64 import b64decode, b64encode
from dataclasses import asdict
from pathlib import Path
from typing import Any

from starwheel.host.sandbox.settings import BASE_RESERVE, NETWORK_ID, PROTOCOL, Settings
from starwheel.host.sandbox.store import Entries, Ledger

Json = dict[str, Any]


def base64(data: bytes) -> str:
    return b64encode(data).decode()


class Engine:
    """Serves one request at a time. The program keeps no state, so a dead one is just replaced."""

    def __init__(self, program: Path, settings: Settings) -> None:
        constants = {"protocol": PROTOCOL, "network_id": base64(NETWORK_ID), "base_reserve": BASE_RESERVE}
        self._command = (str(program), json.dumps(asdict(settings) | constants))
        self._process: asyncio.subprocess.Process | None = None
        self._is_closed = False

    async def run(self, request: Json, ledger: Ledger, entries: Entries) -> Json:
        """Answer `request` as of `ledger`. A reply with `error` means that nothing was done."""
        if self._is_closed:
            return {"error": "The sandbox has stopped."}
        context = {
            "sequence": ledger.sequence,
            "close_time": ledger.close_time,
            "seed": base64(os.urandom(32)),
        }
        try:
            return await self._converse(request | context, entries)
        except (ConnectionError, asyncio.IncompleteReadError):
            await self._kill()
            return {"error": "The Soroban host stopped while it ran this operation."}
        except asyncio.CancelledError:
            # The rest of this conversation would be taken for the next request's reply.
            await self._kill()
            raise

    async def close(self) -> None:
        self._is_closed = True
        await self._kill()

    async def _kill(self) -> None:
        process, self._process = self._process, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    async def _converse(self, request: Json, entries: Entries) -> Json:
        if self._process is None or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                limit=1 << 28,
                start_new_session=True,  # Ctrl-C must not fail the transaction being applied
            )
        assert self._process.stdin and self._process.stdout
        message: Json | None = request
        while True:
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            reply: Json = json.loads(await self._process.stdout.readuntil())
            if "read" not in reply:
                return reply
            entry = entries.get(b64decode(reply["read"]))
            message = None if entry is None else entry._asdict() | {"data": base64(entry.data)}
