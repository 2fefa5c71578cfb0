"""What a command did to any number of jobs, in a few sentences. All of it is from the leader's reports."""

from collections import defaultdict
from collections.abc import Iterator

from starwheel.api.commands import Report
from starwheel.model.reasons import Code, Done, Reason
from starwheel.model.words import counted
from starwheel.ui.model.words import said

_OF_SEVERAL: dict[Code, str] = {
    Done.PAUSED: "Paused {jobs}.",
    Done.RESUMED: "Resumed {jobs}.",
    Done.RESUMED_BUT_HELD: "Resumed {jobs} that cannot run yet.",
    Done.RESUMED_TO_ASK: "Resumed {jobs} whose times passed during the pause, so decide whether they run.",
    Done.RESUMED_TO_END: "{jobs} had no time left to run at, and have ended.",
    Done.STARTED: "Started {jobs}.",
    Done.SKIPPED: "Skipped the next run of {jobs}.",
    Done.CANCELLED: "Cancelled {jobs}.",
    Done.DELETED: "Deleted {jobs}.",
    Done.ACKNOWLEDGED: "{jobs} stay stopped, and no longer count against Starwheel's health.",
    Done.RETRYING: "Retrying {runs} of {jobs}.",
}


def summary_of(reports: list[Report], zone: str) -> str:
    changes = [report for report in reports if report.changed]
    refusals = [report for report in reports if not report.changed]
    sentences = list(_changes(changes, zone))
    if len(refusals) > 1:
        sentences.append(f"{len(refusals):,} were left as they were. The first:")
    return " ".join(sentences + [said(report.said, zone) for report in refusals[:1]])


def _changes(reports: list[Report], zone: str) -> Iterator[str]:
    if len(reports) == 1:
        yield said(reports[0].said, zone)
        return
    alike: dict[Code, list[Report]] = defaultdict(list)
    for report in reports:
        alike[_deed(report).code].append(report)
    for code, group in alike.items():
        if len(group) > 1 and code in _OF_SEVERAL:
            jobs = {report.job for report in group}
            runs = sum(_deed(report).data.get("runs", 0) for report in group)
            yield _OF_SEVERAL[code].format(jobs=counted(len(jobs), "job"), runs=counted(runs, "run"))
        else:
            yield from (said(_deed(report), zone) for report in group)
    if out := sum(report.said.code is Done.CALL_IS_OUT for report in reports):
        yield f"A call of {out:,} of them is on its way, and may still land."


def _deed(report: Report) -> Reason:
    return report.said.find(*_OF_SEVERAL) or report.said
