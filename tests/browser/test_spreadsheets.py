"""The page's spreadsheet worker, apart from the dashboard: the page's entry script is swapped for a probe."""

import base64
import io
import json

from openpyxl import Workbook, load_workbook

from support.treasury import address

PROBE = """
import base64, json, js, sys
from starwheel.jobfiles import BadJobFile
from starwheel.jobfiles.report import Entry, Report, Status
from starwheel.jobfiles.sheets import Unclear
from starwheel.model.payments import Payment
from starwheel.model.tokens import Token
from starwheel.errors import Refused
from starwheel.ui import spreadsheets

found, token = {}, Token("C", "USD", 7)
try:
    await spreadsheets.warm_up()
except Refused as refusal:
    found["offline"] = str(refusal)
sheet = await spreadsheets.read_sheet(base64.b64decode(WORKBOOK), token)
found["read"] = [len(sheet.payees), sheet.total]
text = sheet.payees[0].to + ";1.250"
try:
    await spreadsheets.read_sheet(text.encode())
except Unclear as unclear:
    found["answered"] = (await spreadsheets.read_sheet(text, token, {unclear.question.topic: ","})).total
try:
    await spreadsheets.read_sheet(text + ",5 €", token)
except BadJobFile as bad:
    found["rows"] = [problem.row for problem in bad.problems]
entry = Entry(1_800_000_000_000, Payment(token, "", "G", 15), Status.PAID, "", 1, "Pay", "sandbox", "")
found["report"] = base64.b64encode(await spreadsheets.as_xlsx(Report([entry] * 250, "Asia/Tokyo"))).decode()
found["loaded"] = [name for name in ("openpyxl", "babel") if name in sys.modules]
js.window.report = json.dumps(found)
"""


def test_sheets_are_read_and_written_off_the_pages_thread(serve, browser):
    book, file = Workbook(), io.BytesIO()
    for number in range(5_000):
        book.active.append([f"Person {number}", address(number), 1.5])
    book.save(file)
    probe = f"WORKBOOK = {base64.b64encode(file.getvalue())!r}\n{PROBE}"
    with browser.new_context() as context:
        context.route("**/py/main.py", lambda route: route.fulfill(body=probe))
        context.route("**/sheets.zip", lambda route: route.abort(), times=1)
        page = context.new_page()
        page.goto(serve(sandbox=False).url)
        status = "document.querySelector('#boot-status[data-failed]')?.textContent"
        said = page.wait_for_function(f"() => window.report ?? {status}", timeout=120_000).json_value()
    assert said.startswith("{"), said
    found = json.loads(said)
    assert "spreadsheet reader failed" in found.pop("offline")
    report = load_workbook(io.BytesIO(base64.b64decode(found.pop("report")))).active
    assert (report["B253"].value, report["E253"].value) == ("Total paid", 0.000375)
    assert found == {"read": [5_000, "7500"], "answered": "1250", "rows": [1], "loaded": []}
