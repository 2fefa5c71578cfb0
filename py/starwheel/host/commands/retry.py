"""Go on with a failed, interrupted or missed run. No call that has landed is made again."""

import argparse

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.model.ids import RunId
from starwheel.model.reasons import Doubt, reason_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="RUN", help="as `starwheel history` shows it")
    parser.add_argument("--yes", "-y", action="store_true", help="even if it may have been made up for")
    parser.add_argument(
        "--approve", action="append", metavar="ENTRY", help="first add this to the job's approved sub-calls"
    )
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import Approve, Report, Retry
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    run_id = RunId.parse(args.id)

    async def retry(confirmed: bool) -> Report:
        if not args.approve:
            return (await service.send(Retry([run_id], confirmed)))[0]
        try:
            return Report(run_id.job, True, await service.send(Approve(run_id, args.approve, confirmed)))
        except Refused as refusal:
            return Report(run_id.job, False, reason_of(refusal))

    async with connect(args, running=True) as service:
        report = await retry(confirmed=False)
        if isinstance(report.said.code, Doubt):
            if not (args.yes or terminal.is_attended()):
                raise Refused(f"{terminal.plain(report.said)} To retry it all the same, add --yes.")
            terminal.say(report.said)
            if not args.yes:
                terminal.ask_if_attended("Retry it all the same?")
            report = await retry(confirmed=True)
    terminal.report(report)
