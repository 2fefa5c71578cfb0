"""Where jobs, runs, calls and settings lie in storage: their keys, and the labels that runs are found by.

| Table    | Key                   | Labels                                                     |
| jobs     | ID                    |                                                            |
| runs     | TIME/RUN              | job ID/KEY, state STATE/KEY, kept SHELF SERIES/ENDED/RUN   |
|          |                       | and for trouble: trouble/KEY, went wrong/TIME OF END/RUN   |
| calls    | RUN/POSITION          |                                                            |
| settings | a name in `SETTINGS`  |                                                            |
| audit    | TIME/SERIAL/LEADER    |                                                            |

TIME counts down, so that runs are read newest first. ENDED counts up, so that the oldest are dropped first.
SERIES is in hexadecimal, since it is free text. Unresolved runs have one shelf, with no series.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from starwheel.model.call import Call
from starwheel.model.codec import encode
from starwheel.model.history import series_of
from starwheel.model.ids import JobId, OnEvent, RunId
from starwheel.model.job import JobRecord
from starwheel.model.life import TROUBLE
from starwheel.model.run import Run
from starwheel.model.settings import Settings, Urls
from starwheel.ports import Change, Range

Setting = Literal["settings", "urls", "next_id", "finished", "alive"]

SETTINGS: dict[Setting, Any] = {
    "settings": Settings,
    "urls": Urls,
    "next_id": int,
    "finished": list[str],  # The start-up keys of deleted jobs, which start-up code must not bring back.
    "alive": int | None,  # When the leader last noted that it was there.
}

#: Each series of runs has shelves of its own with a bound each, so that neither another job's runs nor its
#: own idle ones can push out last week's payment or its failure.
Shelf = Literal["unresolved", "trouble", "payouts", "calls", "plain"]

#: In `accounts`, the start of each `spent_key`.
SPENT = "spent/"

_END_OF_TIME = 10**13
_BACKWARDS = str.maketrans("0123456789", "9876543210")  # So that the events of one instant count down too.
_LAST = "~"  # Sorts after every character of a key.


@dataclass(frozen=True, slots=True)
class DailySpending:
    """A key's, on one network, in the last UTC day in which it has spent."""

    day: int  # Since the epoch.
    fees: int
    tokens: dict[str, int] = field(default_factory=dict)  # Units by contract.

    def plus(self, fees: int, tokens: dict[str, int] | None) -> "DailySpending":
        return DailySpending(self.day, self.fees + fees, dict(Counter(self.tokens) + Counter(tokens)))

    def at_least(self, other: "DailySpending") -> "DailySpending":
        """For two records that may count the same calls. Of different days, the later one."""
        if self.day != other.day:
            return max(self, other, key=lambda each: each.day)
        tokens = dict(Counter(self.tokens) | Counter(other.tokens))
        return DailySpending(self.day, max(self.fees, other.fees), tokens)


def spent_key(passphrase: str, address: str) -> str:
    return f"{SPENT}{address}/{passphrase}"


def job_change(job_id: JobId, job: JobRecord | None) -> Change:
    return Change("jobs", str(job_id), encode(job, JobRecord) if job else None)


def setting_change(name: Setting, value: Any) -> Change:
    return Change("settings", name, encode(value, SETTINGS[name]))


def run_change(run_id: RunId, run: Run | None) -> Change:
    key = run_key(run_id)
    if run is None:
        return Change("runs", key, None)
    labels = [f"job {run.job}/{key}", f"state {run.state}/{key}"]
    if run.state in TROUBLE:
        labels += [f"trouble/{key}", _went_wrong(run)]
    return Change("runs", key, encode(run, Run), (*labels, _place(run)))


def call_change(run_id: RunId, position: int, call: Call | None) -> Change:
    return Change("calls", call_key(run_id, position), encode(call) if call else None)


def shelf_of(run: Run) -> Shelf:
    if run.unresolved:
        return "unresolved"
    if run.state in TROUBLE:
        return "trouble"
    return "payouts" if run.is_kept_for_good else "calls" if run.tally else "plain"


def shelf_in(change: Change) -> tuple[Shelf, str]:
    """The shelf on which a change puts a run, and the run's series."""
    shelf, _, series = change.labels[-1].removeprefix("kept ").partition("/")[0].partition(" ")
    return cast(Shelf, shelf), bytes.fromhex(series).decode(errors="surrogatepass")


def run_key(run_id: RunId) -> str:
    occasion = run_id.occasion
    event = occasion.event.translate(_BACKWARDS) if isinstance(occasion, OnEvent) else ""
    return f"{_countdown(occasion.at)}{event}/{run_id}"


def run_id_of(key: str) -> RunId:
    return RunId.parse(key.partition("/")[2])


def runs_of(
    job: JobId | None, state: str, since: int | None, until: int | None, after: RunId | None
) -> Range:
    """The job's runs, or else those in the state (or in "trouble"), or else all. Both dates are included."""
    listing = f"job {job}" if job is not None else state if state in ("", "trouble") else f"state {state}"
    prefix = f"{listing}/" if listing else ""
    newest = run_key(after) if after else "" if until is None else _countdown(until)
    oldest = "" if since is None else _countdown(since)
    return Range(prefix + newest, prefix + oldest + _LAST, of_labels=bool(listing))


def on_shelf(shelf: Shelf, series: str = "", ended_after: int = -1, after: Run | None = None) -> Range:
    """In the order in which they ended."""
    name = _shelf_name(shelf, series)
    return Range(_place(after) if after else f"{name}/{ended_after + 1:014}", f"{name}/{_LAST}", True)


def later_series(shelf: Shelf, series: str) -> Range:
    """That shelf of every series that sorts after this one. All of them sort after the empty one."""
    return Range(f"{_shelf_name(shelf, series)}/{_LAST}", _shelf_name(shelf, "") + _LAST, of_labels=True)


def trouble_since(ended_after: int, after: Run | None = None) -> Range:
    """Of every series, the last to end first."""
    first = _went_wrong(after) if after else "went wrong/"
    return Range(first, f"went wrong/{_countdown(ended_after)}", of_labels=True)


def calls_of(run_id: RunId, first: int = 0) -> Range:
    return Range(call_key(run_id, first - 1) if first else f"{run_id}/", f"{run_id}/{_LAST}")


def audit_key(at: int, serial: int, leader: str) -> str:
    return f"{_countdown(at)}/{_countdown(serial)}/{leader}"


def following(key: str) -> Range:
    return Range(key, _LAST)


def _shelf_name(shelf: Shelf, series: str) -> str:
    if shelf == "unresolved":
        return f"kept {shelf}"
    return f"kept {shelf} {series.encode(errors='surrogatepass').hex()}"


def _place(run: Run) -> str:
    return f"{_shelf_name(shelf_of(run), series_of(run))}/{run.ended or 0:014}/{run.id}"


def _went_wrong(run: Run) -> str:
    return f"went wrong/{_countdown(run.ended or 0)}/{run.id}"


def call_key(run_id: RunId, position: int) -> str:
    return f"{run_id}/{position:08}"


def _countdown(at: int) -> str:
    return f"{min(max(_END_OF_TIME - at, 0), 2 * _END_OF_TIME):014}"
