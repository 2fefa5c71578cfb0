"""Runs as they leave the page: in a file, or as a link to an explorer."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from starwheel.jobs.run import Run
from starwheel.jobs.settings import MAINNET, TESTNET, Settings
from starwheel.schedules import to_iso
from starwheel.ui.model.words import xlm
from starwheel.ui.pacing import paced

FORMAT = 1

_EXPLORERS = {MAINNET: "public", TESTNET: "testnet"}
_RUN_COLUMNS = (
    "job",
    "app",
    "state",
    "scheduled",
    "started",
    "lateness_ms",
    "times",
    "until",
    "manual",
    "cause",
)
_CALL_COLUMNS = ("network", "contract", "function", "args", "status", "hash", "ledger", "fee_xlm", "value")


def explorer_link(settings: Settings, network: str, transaction: str) -> str:
    known = settings.networks.get(network)
    explorer = _EXPLORERS.get(known["passphrase"]) if known else None
    if explorer and re.fullmatch("[0-9a-f]{64}", transaction):
        return f"https://stellar.expert/explorer/{explorer}/tx/{transaction}"
    return ""


async def as_json_file(runs: Sequence[Run]) -> str:
    lines = [f"\n  {json.dumps(_fields(run) | {'calls': run.calls})}" async for run in paced(runs)]
    return f'{{"format": {FORMAT}, "runs": [{",".join(lines)}\n]}}\n'


async def as_csv_file(runs: Sequence[Run]) -> str:
    """A row for each call, or one for a run that made none."""
    from starwheel.jobfiles import csv_lines

    rows = (row for run in runs for row in _rows(run))
    return "".join([line async for line in paced(csv_lines((*_RUN_COLUMNS, *_CALL_COLUMNS), rows))])


def _fields(run: Run) -> dict[str, Any]:
    started, until = (None if at is None else to_iso(at) for at in (run.started, run.until))
    values = (run.name, run.app, run.state, to_iso(run.at), started, run.lateness, run.count, until)
    return dict(zip(_RUN_COLUMNS, (*values, run.manual, run.cause), strict=True))


def _rows(run: Run) -> Iterator[list[Any]]:
    for call in run.calls or [{}]:
        cells = call | {"fee_xlm": xlm(call["fee"]) if "fee" in call else None}
        yield [*_fields(run).values(), *(cells.get(column) for column in _CALL_COLUMNS)]
