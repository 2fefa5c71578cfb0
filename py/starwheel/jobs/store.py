"""What every tab shows: jobs, history and settings, with change subscriptions.

The leader's scheduler changes its store directly. A follower's store replays the leader's commits.
"""

import asyncio
import json
from collections.abc import Callable, Iterable
from typing import Any

from starwheel.jobs.history import History
from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run
from starwheel.jobs.settings import Settings
from starwheel.ports import Change, Storage, Table

_RUNS_PER_SLICE = 200

# Only a job that lives as long as the page can hold arguments that are not JSON, and those are only shown.
_encode: Callable[[Any], str] = json.JSONEncoder(separators=(",", ":"), default=repr, skipkeys=True).encode


class Store:
    def __init__(self) -> None:
        self.jobs: dict[int, JobRecord] = {}
        self.history = History()
        self.history_loaded = asyncio.Event()
        self.settings = Settings()
        self.problems: dict[str, str] = {}  # By source, such as "storage" or "handlers".
        self._subscribers: list[Callable[[], None]] = []

    def subscribe(self, callback: Callable[[], None]) -> None:
        """Call it after every commit. It should only note that something changed."""
        self._subscribers.append(callback)

    def notify(self) -> None:
        for callback in self._subscribers:
            callback()

    def set_problem(self, source: str, message: str | None) -> None:
        if self.problems.get(source) != message:
            self.problems = {key: text for key, text in (self.problems | {source: message}).items() if text}
            self.notify()

    def listed(self) -> list[JobRecord]:
        return [job for job in self.jobs.values() if job.state != "deleted"]

    async def load(self, storage: Storage) -> None:
        settings, jobs = await asyncio.gather(storage.read("settings"), storage.read("jobs"))
        self.settings.values = {key: json.loads(text) for key, text in settings.items()}
        records = map(JobRecord.from_json, json.loads(f"[{','.join(jobs.values())}]"))
        self.history = History()
        self.history_loaded.clear()
        self.jobs = {job.id: job for job in sorted(records, key=lambda job: job.id)}
        self.notify()

    async def load_history(self, storage: Storage) -> None:
        """In slices, since jobs are already firing. A run recorded meanwhile is the newer version."""
        for index, (run_id, text) in enumerate((await storage.read("history")).items()):
            if self.history.get(run_id) is None:
                self.history.put(Run(**json.loads(text)))
            if index % _RUNS_PER_SLICE == 0:
                await asyncio.sleep(0)
        self.history.sort()
        self.history_loaded.set()
        self.notify()

    def encode(self, table: Table, key: str) -> str | None:
        """The record as it is now, or None if it is gone."""
        if table == "settings":
            return _encode(self.settings.values[key])
        record = self.jobs.get(int(key)) if table == "jobs" else self.history.get(key)
        return None if record is None else _encode(record.to_json())

    def replay(self, changes: Iterable[Change]) -> None:
        for table, key, text in changes:
            match table, text:
                case "jobs", None:
                    self.jobs.pop(int(key), None)
                case "jobs", str(record):
                    self.jobs[int(key)] = JobRecord.from_json(json.loads(record))
                case "history", None:
                    self.history.remove(key)
                case "history", str(record):
                    self.history.put(Run(**json.loads(record)))
                case "settings", str(record):
                    self.settings.values[key] = json.loads(record)
        self.notify()
