"""Record what you found out about a call whose outcome is unknown."""

import argparse

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.model.ids import CallId, RunId


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("id", metavar="CALL", help="its id, or its run's as `starwheel history` shows it")
    finding = parser.add_mutually_exclusive_group(required=True)
    finding.add_argument("--landed", action="store_true", help="it is on the ledger")
    finding.add_argument("--not-landed", action="store_true", help="it is not, so its run may be retried")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import Resolve
    from starwheel.api.paging import each_call
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    async with connect(args, running=True) as service:
        if "#" in args.id:
            call = CallId.parse(args.id)
        else:
            calls = each_call(service.send, RunId.parse(args.id))
            unknown = [each.id async for each in calls if each.status == "unknown"]
            if len(unknown) != 1:
                found = terminal.plain(", ".join(map(str, unknown))) or "none"
                raise Refused(f"Name one call whose outcome is unknown. This run has {found}.")
            [call] = unknown
        await service.send(Resolve(call, args.landed))
    terminal.say(f"Recorded that {call} {'landed' if args.landed else 'did not land'}.")
