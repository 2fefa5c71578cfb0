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

    def reset(self, records: Iterable[Record]) -> None:
        self.jobs, self.stages, self.flagged = {}, {}, {}
        self.history_version += 1
        self.apply(records)

    def apply(self, records: Iterable[Record]) -> None:
        for topic, key, text in records:
            match topic, text:
                case "jobs", str(record):
                    self.jobs[JobId(int(key))] = decode(record, JobRecord)
                case "jobs", None:
                    self.jobs.pop(JobId(int(key)), None)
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
