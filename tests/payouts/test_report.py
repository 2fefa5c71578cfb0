"""The payment report agrees with the ledger, and stays exact and inert in a spreadsheet."""

import csv
import io
from decimal import Decimal

from openpyxl import load_workbook

from starwheel.api.reports import as_csv, as_xlsx, report_of_range, report_of_run
from starwheel.jobfiles.report import Entry, Report, Status, is_report
from starwheel.model.ids import Due, RunId
from starwheel.model.payments import Payment
from starwheel.model.tokens import Token
from support.treasury import FEE, PAYDAY, USD, Treasury, address, people
from support.world import DAY, HOUR, OPERATOR, virtual


def totals(report):
    return {total.status: (total.units, total.fee) for total in report.totals()}


@virtual
async def test_a_run_is_reported_as_the_ledger_has_it_and_a_retry_on_its_own_day():
    world = Treasury()
    world.untrusting = {address(3)}
    await world.payout(people(60))
    await world.until(PAYDAY + 3 * DAY)
    report = await report_of_run(world.send, RunId(1, Due(PAYDAY)))
    assert [entry.payment.to for entry in report.entries] == list(map(address, range(60)))
    assert totals(report) == {"Paid": (sum(world.received(60)), 59 * FEE), "Not paid": (1_000, 0)}
    assert "no trustline" in report.entries[3].cause

    world.untrusting.clear()
    await world.retry()
    first = await report_of_range(world.send, PAYDAY, PAYDAY + DAY)
    later = await report_of_range(world.send, PAYDAY + 2 * DAY, PAYDAY + 4 * DAY, job=1)
    assert totals(first) == {"Paid": (59_000, 59 * FEE), "Not paid": (0, 0)}
    assert [(entry.payment.to, entry.status) for entry in later.entries] == [(address(3), "Paid")]
    assert (await report_of_range(world.send, job=2)).entries == []


@virtual
async def test_a_transfer_from_before_its_token_was_known_is_reported():
    world = Treasury()
    await world.load()
    world.outside.reachable = False
    args = {"from": "operator", "to": address(0), "amount": 250}
    await world.create("every 30d", start=PAYDAY, contract="usd", function="transfer", args=args)
    world.balances["operator"] = 250
    await world.until(PAYDAY + HOUR)
    assert [call.payment for call in await world.payments()] == [None]
    world.outside.reachable = True
    [entry] = (await report_of_range(world.send)).entries
    assert (entry.payment, entry.status) == (Payment(USD, OPERATOR, address(0), 250), "Paid")


def test_the_files_are_exact_and_names_stay_text():
    token = Token(USD.contract, "=WETH", 18)
    payments = [
        Payment(token, OPERATOR, address(0), 1_234_567_890_123_456_789_012, "=1+1", "007"),
        Payment(token, OPERATOR, address(1), 5 * 10**17, "#N/A"),
    ]
    entries = [
        Entry(1_800_000_000_000, each, Status.PAID, "1e5", 1, "Pay", "sandbox", "") for each in payments
    ]
    report = Report(entries, "Asia/Tokyo")
    text, data = "".join(as_csv(report)), as_xlsx(report)
    assert is_report(text.encode()) and is_report(data) and not is_report(b"Date,Name\r\n")

    sheet = load_workbook(io.BytesIO(data)).active
    assert [Decimal(str(sheet[f"E{row}"].value)) for row in (2, 3, 5, 6)] == [
        *map(Decimal, ("1234.567890123456789012", "0.5", "1235.067890123456789012", "0"))
    ]
    assert [(sheet[at].value, sheet[at].data_type) for at in ("B2", "C2", "B3", "F2")] == [
        (value, "s") for value in ("=1+1", "007", "#N/A", "=WETH")
    ]
    assert (sheet["E3"].data_type, str(sheet["A2"].value)) == ("n", "2027-01-15 17:00:00")
    row = list(csv.reader(io.StringIO(text)))[1]
    assert row[:3] == ["2027-01-15T17:00:00+09:00", "'=1+1", "'007"]
    assert row[4:9] == ["'1234.567890123456789012", "'=WETH", "Paid", "'1e5", "0.0000001"]
