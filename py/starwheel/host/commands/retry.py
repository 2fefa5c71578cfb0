"""Go on with a failed, interrupted or missed run. No call that has landed is made again."""

import argparse

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.model.ids import RunId
from starwheel.model.reasons import Doubt


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="RUN", help="as `starwheel history` shows it")
    parser.add_argument("--yes", "-y", action="store_true", help="even if it may have been made up for")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import Retry
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    runs = [RunId.parse(args.id)]
    async with connect(args, running=True) as service:
        [report] = await service.send(Retry(runs))
        if isinstance(report.said.code, Doubt):
            if not (args.yes or terminal.is_attended()):
                raise Refused(f"{terminal.plain(report.said)} To retry it all the same, add --yes.")
            terminal.say(report.said)
            if not args.yes:
                terminal.ask_if_attended("Retry it all the same?")
            [report] = await service.send(Retry(runs, confirmed=True))
    terminal.report(report)
