"""A client's copy of the leader's state."""

from collections.abc import Iterable

from starwheel.api.replication import Record
from starwheel.model.codec import decode
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.model.settings import Settings
from starwheel.model.state import State
from starwheel.model.tables import run_id_of


class Replica(State):
    jobs: dict[JobId, JobRecord]

    def __init__(self) -> None:
        super().__init__()
        # By key: each job's latest text, and its meaning.
        self._decoded: dict[str, tuple[str, JobRecord]] = {}

    def read_ahead(self, record: Record) -> None:
        """Does the slow part of `reset` for one record. What is shown does not change."""
        topic, key, text = record
        if topic == "jobs" and text:
            self._job(key, text)

    def reset(self, records: Iterable[Record]) -> None:
        self.jobs, self.stages, self.flagged = {}, {}, {}
        self.history_version += 1
        self.apply(records)
        self._decoded = {key: self._decoded[key] for key in map(str, self.jobs)}

    def apply(self, records: Iterable[Record]) -> None:
        for topic, key, text in records:
            match topic, text:
                case "jobs", str(record):
                    self.jobs[JobId(int(key))] = self._job(key, record)
                case "jobs", None:
                    self.jobs.pop(JobId(int(key)), None)
                    self._decoded.pop(key, None)
                case "runs", str(record):
                    self.note_run(decode(record, Run))
                case "runs", None:
                    self.drop_run(run_id_of(key))
                case "stages", str(record):
                    self.stages[JobId(int(key))] = decode(record, Reason)
                case "stages", None:
                    self.stages.pop(JobId(int(key)), None)
                case "settings", str(record):
                    self.settings = decode(record, Settings)
                    self.unflag_seen()
                case "problems", str(record):
                    self.problems = decode(record, dict[str, Reason])
        self.notify()

    def _job(self, key: str, text: str) -> JobRecord:
        """Most of a second snapshot is as it was."""
        known = self._decoded.get(key)
        if known is None or known[0] != text:
            known = self._decoded[key] = text, decode(text, JobRecord)
        return known[1]
