"""Stores of format 1: the one that the release really wrote, and variations on its records."""

import json
from collections import defaultdict
from pathlib import Path

from starwheel.model import tables
from starwheel.model.call import Call
from starwheel.model.codec import decode
from starwheel.model.ids import RunId
from starwheel.model.job import JobRecord
from starwheel.model.migrations import migrate
from starwheel.model.run import Run
from support.virtual import MemoryStorage, run_virtual

STORED = json.loads((Path(__file__).parents[1] / "browser/fixtures/stored-v1.json").read_text("utf-8"))

AT = 1_798_699_837_000
METER = json.loads(STORED["settings"]["aliases"])["sandbox"]["meter"]
RESET = "The network relay was reset after ledger 51. Its new chain is at ledger 3."
ELSEWHERE = "The RPC server of my net serves another network: its passphrase is not “Test ; 2026”."

_JOB = json.loads(STORED["jobs"]["4"])
_ENTRY = json.loads(STORED["journal"][f"6@{AT}#0"])


def old_job(job_id=1, **fields):
    """`fields` are the job's or its definition's."""
    defined = {name: fields.pop(name) for name in _JOB["definition"] if name in fields}
    return _JOB | {"id": job_id, "definition": _JOB["definition"] | defined} | fields


def old_run(job=1, at=AT, state="succeeded", **fields):
    usual = {"app": "dashboard", "name": "weekly", "manual": False, "count": 1, "cause": "", "code": 0}
    return usual | {"job": job, "at": at, "state": state, "stopped": ""} | fields


def old_call(call_id=f"1@{AT}#0", **fields):
    usual = {"network": "relay", "owner": "operator", "contract": METER, "function": "snapshot", "args": {}}
    return usual | {"id": call_id, "due": AT} | fields


def old_entry(call=(), **fields):
    return _ENTRY | {"call": _ENTRY["call"] | dict(call)} | fields


def released_store():
    return MemoryStorage(defaultdict(dict, {name: dict(records) for name, records in STORED.items()}))


def store_of(jobs=(), history=(), journal=(), **settings):
    records = {
        "jobs": {str(job["id"]): job for job in jobs},
        "history": {f"{run['job']}@{run['at']}{'m' * run['manual']}": run for run in history},
        "journal": {entry["call"]["id"]: entry for entry in journal},
        "settings": {"next_id": 100} | settings,
    }
    storage = MemoryStorage()
    for table, by_key in records.items():
        storage.tables[table] = {key: json.dumps(record) for key, record in by_key.items()}
    return storage


class Migrated:
    """Migrates a store, and reads it as the current code does."""

    def __init__(self, storage):
        run_virtual(migrate(storage))
        self.storage = storage

    def job(self, job_id=1):
        return decode(self.storage.tables["jobs"][str(job_id)], JobRecord)

    def setting(self, name):
        return decode(self.storage.tables["settings"][name], tables.SETTINGS[name])

    def runs(self, job=None, state=""):
        return self.scan("runs", tables.runs_of(job, state, None, None, None), Run)

    def calls(self, run_id=f"1@{AT}"):
        return self.scan("calls", tables.calls_of(RunId.parse(run_id)), Call)

    def entry(self, call_id=f"6@{AT}#0"):
        return json.loads(self.storage.tables["journal"][call_id])

    def scan(self, table, within, kind):
        return [decode(text, kind) for text in run_virtual(self.storage.scan(table, within, 100))]
