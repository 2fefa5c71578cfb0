"""Restore a backup, a handover from a tab or a job file into a service: all of it, or nothing.

It first shows what it would do. The service may be running, stopped or new.
"""

import argparse
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    asking = parser.add_mutually_exclusive_group()
    asking.add_argument("--dry-run", action="store_true", help="only show what it would do")
    asking.add_argument("--yes", action="store_true", help="do not ask first, as at a terminal it does")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.backups import prepare_restore
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    try:
        file = args.file.open("rb")
    except OSError as error:
        raise Refused(f"Cannot read {args.file}: {error.strerror}.") from None
    with file:
        if not file.seekable():
            raise Refused(f"Cannot read {args.file}: give a file, not a pipe.")
        async with connect(args, create=True) as service:
            pending = await prepare_restore(service.send, file)
            preview = pending.preview
            for line in (*preview.summary, *(f"  {note}" for note in preview.notes)):
                terminal.say(line)
            if preview.more_notes:
                terminal.say(f"  And {preview.more_notes:,} more.")
            if args.dry_run:
                terminal.say("Nothing was changed, since this is a dry run.")
            elif not preview.changes:
                terminal.say("All of it is here already.")
            elif args.yes or not terminal.is_attended() or terminal.agrees("Restore it?"):
                done = await pending.confirm()
                terminal.say(f"Restored. {done.summary[1]}")
                if not service.is_running:
                    terminal.say(f"No service is running on {args.state}. No job runs until one is started.")
            else:
                raise Refused("Nothing was restored.")
