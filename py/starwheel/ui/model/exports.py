"""Runs as they leave the page: in a file, or as a link to an explorer."""

import json
import re
from collections.abc import AsyncIterable, Iterator
from dataclasses import asdict
from typing import Any

from starwheel.model.amount import xlm
from starwheel.model.call import Call
from starwheel.model.payments import token_named_by, units_in
from starwheel.model.run import Run
from starwheel.model.settings import MAINNET, TESTNET, Settings
from starwheel.schedules import to_iso
from starwheel.ui.model.status import lateness_of
from starwheel.ui.model.words import said
from starwheel.ui.pacing import paced

FORMAT = 1

Records = AsyncIterable[tuple[Run, list[Call]]]

_EXACT_IN_JAVASCRIPT = 2**53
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
_CALL_COLUMNS = (
    "network",
    "contract",
    "function",
    "args",
    "status",
    "hash",
    "ledger",
    "fee_xlm",
    "value",
    "amount",
    "token",
)
_LATER_COLUMNS = ("event", "result")  # Of the run. They come last, so that no older column moves.


def explorer_link(settings: Settings, network: str, transaction: str) -> str:
    explorer = _EXPLORERS.get(settings.networks.get(network, ""))
    if explorer and re.fullmatch("[0-9a-f]{64}", transaction):
        return f"https://stellar.expert/explorer/{explorer}/tx/{transaction}"
    return ""


async def as_json_file(records: Records, settings: Settings) -> str:
    lines = []
    async for run, calls in records:
        fields = (
            _run_fields(run)
            | _later_fields(run)
            | {"calls": [_call_fields(call, settings) async for call in paced(calls)]}
        )
        lines.append(f"\n  {json.dumps(_unroundable(fields))}")
    return f'{{"format": {FORMAT}, "runs": [{",".join(lines)}\n]}}\n'


async def as_csv_file(records: Records, settings: Settings) -> str:
    """A row for each call, or one for a run that made none."""
    from starwheel.jobfiles import csv_lines

    rows = [row async for run, calls in records async for row in paced(_rows(run, calls, settings))]
    return "".join(
        [line async for line in paced(csv_lines((*_RUN_COLUMNS, *_CALL_COLUMNS, *_LATER_COLUMNS), rows))]
    )


def _unroundable(value: Any) -> Any:
    """Most readers of JSON take every number for a float, so a large integer goes as text."""
    if isinstance(value, dict):
        return {key: _unroundable(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_unroundable(each) for each in value]
    return str(value) if isinstance(value, int) and abs(value) >= _EXACT_IN_JAVASCRIPT else value


def _run_fields(run: Run) -> dict[str, Any]:
    started, until = (None if at is None else to_iso(at) for at in (run.started, run.until))
    values = (run.name, run.app, run.state, to_iso(run.at), started, lateness_of(run), run.count, until)
    return dict(zip(_RUN_COLUMNS, (*values, run.by_hand, said(run.cause)), strict=True))


def _later_fields(run: Run) -> dict[str, Any]:
    event = run.event and asdict(run.event) | {"at": to_iso(run.event.at)}
    return dict(zip(_LATER_COLUMNS, (event, run.value), strict=True))


def _call_fields(call: Call, settings: Settings) -> dict[str, Any]:
    """Flat, and without what is not known."""
    contract, function, args = call.operation.columns()
    fields = {
        "id": str(call.id),
        "due": call.due,
        "network": call.payer.network,
        "owner": call.payer.key,
        "contract": contract,
        "function": function or call.operation.kind,
        "args": args,
        "stage": said(call.stage) or None,
        "hash": call.hash or None,
    }
    if token_named_by(call.operation) and (units := units_in(args.get("amount"))) is not None:
        token = call.payment.token if call.payment else settings.token(call.payer.network, contract)
        fields |= {"amount": token.whole(units), "token": token.symbol} if token else {}
    if outcome := call.outcome:
        fields |= {
            "status": outcome.status,
            "fee": outcome.fee,
            "ledger": outcome.ledger,
            "sent_at": outcome.sent_at,
            "cause": said(outcome.cause) or None,
            "code": outcome.code,
            "events": [asdict(event) for event in outcome.events] or None,
        }
    known = {name: value for name, value in fields.items() if value is not None}
    return known | {"value": outcome.value} if outcome and outcome.has_value else known


def _rows(run: Run, calls: list[Call], settings: Settings) -> Iterator[list[Any]]:
    of_run = _run_fields(run).values()
    for call in (_call_fields(each, settings) for each in calls) if calls else [{}]:
        cells = call | {"fee_xlm": xlm(call["fee"]) if "fee" in call else None}
        yield [*of_run, *(cells.get(column) for column in _CALL_COLUMNS), *_later_fields(run).values()]
