"""python rivals.py NAME FOLDER JOBS SPACING_MS LEAD_S: prints the lateness of each stored job, in ms.

It runs in an environment of its own, so it imports nothing of Starwheel's.
"""

import json
import os
import sqlite3
import sys
import time
from datetime import UTC, datetime
from itertools import groupby

late = []


def note(due):
    late.append((time.time() - due) * 1_000)


def floor(folder, times):
    """A sleep, and one synced commit for each deadline."""
    database = sqlite3.connect(f"{folder}/floor.db", isolation_level=None)
    database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE claims (text)")
    for due, batch in [(due, list(batch)) for due, batch in groupby(times)]:
        time.sleep(max(due - time.time(), 0))
        database.execute("INSERT INTO claims VALUES (?)", [json.dumps(batch)])
        for each in batch:
            note(each)


def apscheduler(folder, times):
    from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
    from apscheduler.schedulers.background import BackgroundScheduler

    store = SQLAlchemyJobStore(f"sqlite:///{folder}/apscheduler.db")
    scheduler = BackgroundScheduler(jobstores={"default": store}, timezone=UTC)
    scheduler.start()
    for due in times:
        when = datetime.fromtimestamp(due, UTC)
        scheduler.add_job(note, "date", run_date=when, args=[due], misfire_grace_time=None)


def dbos(folder, times):
    """Workflows in a durable sleep. Its queues and its schedules are polled, and so are later."""
    from dbos import DBOS

    DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{folder}/dbos.db", "log_level": "ERROR"})

    @DBOS.workflow()
    def wait_and_note(due):
        DBOS.sleep(due - time.time())
        step(due)

    step = DBOS.step()(note)
    DBOS.launch()
    for due in times:
        DBOS.start_workflow(wait_and_note, due)


if __name__ == "__main__":
    name, folder, (jobs, spacing_ms, lead_s) = sys.argv[1], sys.argv[2], map(int, sys.argv[3:])
    first = int(time.time()) + lead_s
    globals()[name](folder, [first + number * spacing_ms / 1_000 for number in range(jobs)])
    assert name == "floor" or time.time() < first, "Storing the jobs took longer than their lead."
    while len(late) < jobs:
        time.sleep(1)
    print(json.dumps(late), flush=True)
    os._exit(0)  # The rivals leave threads behind.
