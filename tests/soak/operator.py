"""An operator who clicks at random, and notes what was agreed to."""

import contextlib
from collections import Counter

from soak import workload
from starwheel.errors import Refused
from starwheel.model.ids import RunId


class Operator:
    def __init__(self, home, random, jobs):
        """`jobs` are by id."""
        self.done = Counter()
        self.by_hand = Counter()
        self.retried = []
        self._home = home
        self._random = random
        self._jobs = jobs
        self._paused = []

    def meddle(self):
        """Each kind of job gets as much attention, however few there are of it."""
        random = self._random
        kind = random.choice([*workload.MIX, *workload.FOLLOWERS])
        job_id = random.choice([job_id for job_id, job in self._jobs.items() if job.kind == kind])
        deed = random.choice([self.pause, self.resume, self.run_now, self.retry, self.retry, self.edit])
        with contextlib.suppress(Refused):
            self.done[deed.__name__] += deed(job_id)

    def pause(self, job_id):
        if paused := self._act("pause", job_id):
            self._paused.append(job_id)
        return paused

    def resume(self, _):
        """One of those that are paused."""
        self._random.shuffle(self._paused)
        return bool(self._paused) and self._act("resume", self._paused.pop(), confirmed=True)

    def resume_all(self):
        while self._paused:
            self.done["resume"] += self.resume(None)

    def run_now(self, job_id):
        agreed = self._act("run_now", job_id)
        self.by_hand[self._jobs[job_id].name] += agreed
        return agreed

    def retry(self, job_id):
        """A troubled run of that job, or else of any. Twice, as by a double click."""
        if not (runs := self._troubled(job=job_id) or self._troubled()):
            return False
        run, agreed = self._random.choice(runs), False
        run_id = RunId.parse(run["id"])
        job, first = self._jobs[run_id.job], run_id.occasion.at
        times = range(first, (run.get("until") or first) + 1, job.due.step)
        for _ in range(2):
            [report] = self._home.ask("retry", runs=[run["id"]], confirmed=self._random.random() < 0.5)
            self.retried += [(job.name, at) for at in times if report["changed"]]
            agreed |= report["changed"]
        return agreed

    def edit(self, job_id):
        """Nothing that changes what is owed. A payout's rows get a new order and new references."""
        random, job = self._random, self._jobs[job_id]
        fields = {"max_failures": random.randrange(100, 1_000)}
        if job.due:
            fields |= {"missed": random.choice(workload.MISSED), "overlap": random.choice(workload.OVERLAP)}
        if job.kind == "payout":
            rows = random.sample(workload.rows(job), len(job.pays))
            fields["payees"] = [row | {"reference": f"R-{random.randrange(10**9)}"} for row in rows]
        self._home.ask("edit", id=job_id, fields=fields)
        return True

    def answer(self, job_id, at):
        with contextlib.suppress(Refused):  # The question that was stored may have gone since.
            self._home.ask("decide", id=job_id, at=at, choice=self._random.choice(["skip", "latest", "all"]))
            self.done["decide"] += 1

    def _troubled(self, **terms):
        return self._home.ask("runs", filter={"state": "trouble", **terms})["runs"]

    def _act(self, action, job_id, **options):
        [report] = self._home.ask("act", action=action, ids=[job_id], **options)
        return report["changed"]
