"""Save a service's payments as CSV or XLSX: those of a run, of a range of dates, or all of them."""

import argparse
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.host.saving import replacing
from starwheel.model.ids import RunId
from starwheel.model.words import counted
from starwheel.schedules import checked_zone, parse_end, parse_instant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="ends in .csv or .xlsx; an earlier report there is replaced")
    add("--run", dest="run_id", metavar="RUN", help="as `starwheel history` shows it")
    add("--since", metavar="DATE", help="the first day, such as 2027-01-01, or an instant")
    add("--until", metavar="DATE", help="the last day, or an instant")
    add("--job", metavar="NAME", help="only the payments of this job")
    options.add_app(parser)
    add("--timezone", default="UTC", metavar="ZONE", help="of the dates given and written (default: UTC)")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api import reports
    from starwheel.host import terminal
    from starwheel.host.connection import connect, job_named
    from starwheel.jobfiles.report import is_report

    path: Path = args.file
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise Refused(f"The name of a report ends in .csv or .xlsx, unlike {path}.")
    if args.run_id and (args.since or args.until or args.job):
        raise Refused("--run does not go with --since, --until or --job.")
    if args.app and not args.job:
        raise Refused("--app goes with --job.")
    zone = checked_zone(args.timezone)
    since = parse_instant(args.since, zone) if args.since else None
    until = parse_end(args.until, zone) if args.until else None
    async with connect(args) as service:
        if args.run_id:
            report = await reports.report_of_run(service.send, RunId.parse(args.run_id), zone)
        else:
            job = (await job_named(service, args.job, args.app)).id if args.job else None
            report = await reports.report_of_range(service.send, since, until, job, zone)
    is_csv = path.suffix.lower() == ".csv"
    try:
        # A slip must not cost the sheet of payees.
        if path.exists() and not (path.is_file() and is_report(path.read_bytes())):
            raise Refused(f"{path} exists, and is not a report. Give another name.")
        with replacing(path) as file:
            file.write("".join(reports.as_csv(report)).encode() if is_csv else reports.as_xlsx(report))
    except OSError as error:
        raise Refused(f"Cannot write {path}: {error.strerror}.") from None
    terminal.say(f"Saved {counted(len(report.entries), 'payment')} to {path}.")
    for total in report.totals():
        terminal.say(f"  {total.status}: {total.token.shown(total.units)} on {total.network}")
