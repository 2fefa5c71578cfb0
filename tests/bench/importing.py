"""How late jobs start while as many others as a tab holds are brought in around them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench.lab import settled, spread
from bench.lateness import LIMIT_MS, slowest_sync
from starwheel.model.definition import MAX_JOBS
from support.waiting import until

TICKERS = 5
NEW = MAX_JOBS - TICKERS

_TABLE = "name,schedule,timezone,contract,function,args\n" + "".join(
    f'meter {n},{n % 60} {n % 24} 1 7 *,Europe/Zurich,meter,snapshot,"{{""meter"": ""m{n}""}}"\n'
    for n in range(NEW)
)
_CHOOSE = f"""
const chosen = new DataTransfer(), chooser = document.getElementById("import-file");
chosen.items.add(new File([{json.dumps(_TABLE)}], "jobs.csv"));
chooser.files = chosen.files;
for (const kind of ["input", "change"]) chooser.dispatchEvent(new Event(kind, {{bubbles: true}}));
"""
_SAVE = "document.querySelector('dialog[open] [data-part=save]')"


def _import(page):
    tab = page.tab
    tab.evaluate("document.querySelector('[data-action=import_jobs]').click()")
    tab.wait_for("Boolean(document.getElementById('import-file'))")
    tab.evaluate(_CHOOSE)
    tab.wait_for(f"!{_SAVE}.disabled")
    tab.evaluate(f"{_SAVE}.click()")
    tab.wait_for("!document.querySelector('dialog[open]')")


def _create(page, awaits):
    page.python(f"await create_many({NEW}, {awaits})")


def _create_in_a_run(page, awaits):
    parent = page.python(f"app.schedule(fan_out, time() * 1_000, 10**9, args=[{NEW - 1}, {awaits}]).id()")
    until(lambda: page.python(f"bool(client.state.jobs[{parent}].succeeded_at)"))


_WAYS = {
    "imported from a table": _import,
    "created by code that awaits": partial(_create, awaits=True),
    "created by code that never awaits": partial(_create, awaits=False),
    "created by a stored job's handler that awaits": partial(_create_in_a_run, awaits=True),
    "created by one that never awaits": partial(_create_in_a_run, awaits=False),
}


def importing(lab):
    """A visible tab takes in 995 jobs, while 5 stored ones start 50 runs a second"""
    for label, bring in _WAYS.items():
        with lab.chromium() as browser, lab.server(sandbox=True) as server, ThreadPoolExecutor() as beside:
            page = settled(browser.open(server.url))
            page.python(f"tick({TICKERS})")
            time.sleep(3)
            page.python("ticks.clear()")
            disk = beside.submit(slowest_sync, time.time() * 1_000, 7_000)
            began = time.monotonic()
            bring(page)
            took = time.monotonic() - began
            time.sleep(2)
            late, passed_over = page.python("ticks"), page.python("ticks_passed_over()")
            assert page.python("len(client.state.jobs)") == MAX_JOBS
        text = f"{label} in {took:.1f} s: {spread(late)}, {passed_over} skipped"
        met = max(late) <= LIMIT_MS and not passed_over
        lab.target(met, f"{text}; an fsync beside it took up to {disk.result():.0f} ms")
