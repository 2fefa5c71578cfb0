"""Restore a backup, a handover from a tab or a job file into a service: all of it, or nothing.

It first shows what it would do. The service may be running, stopped or new.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.model.reasons import Restoring, Why

if TYPE_CHECKING:
    from starwheel.model.backup import Restoration


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE")
    asking = parser.add_mutually_exclusive_group()
    asking.add_argument("--dry-run", action="store_true", help="only show what it would do")
    asking.add_argument("--yes", action="store_true", help="do not ask first, as at a terminal it does")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.service.state_folder import StateFolder

    try:
        is_new = not (args.url or args.database or StateFolder(args.state).has_service)
        file = args.file.open("rb")
    except OSError as error:
        raise Refused(f"Cannot read {error.filename}: {error.strerror}.") from None
    with file:
        if not file.seekable():
            raise Refused(f"Cannot read {args.file}: give a file, not a pipe.")
        if not is_new or await _may_make_state(args, file):
            await _restore(args, file, is_new)


async def _may_make_state(args: argparse.Namespace, file: BinaryIO) -> bool:
    """The preview is made elsewhere. A state left by a dry run would later pass for the service's own."""
    from tempfile import TemporaryDirectory

    from starwheel.api.backups import prepare_restore
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    with TemporaryDirectory() as scratch:
        elsewhere = argparse.Namespace(**vars(args) | {"state": Path(scratch)})
        async with connect(elsewhere, create=True) as service:
            preview = (
                await prepare_restore(service.send, file, open_sheet=options.sheets_beside(args.file))
            ).preview
    terminal.say(f"There is no service's state in {args.state.absolute()}. Restoring makes a new one there.")
    is_handover = preview.summary[0].code in (Restoring.HANDOVER, Restoring.STALE_HANDOVER)
    is_meant = args.yes or terminal.is_attended() or args.state.resolve() == options.DEFAULT_STATE.resolve()
    if is_handover and not (is_meant or args.dry_run):
        raise Refused(
            "Nothing was restored. A handover must go into only one service: check --state, "
            "and add --yes if a new state is what you want."
        )
    return _goes_ahead(args, preview)


async def _restore(args: argparse.Namespace, file: BinaryIO, is_new: bool) -> None:
    from starwheel.api.backups import prepare_restore
    from starwheel.host import terminal
    from starwheel.host.connection import connect

    async with connect(args, create=is_new) as service:
        pending = await prepare_restore(service.send, file, open_sheet=options.sheets_beside(args.file))
        if not (is_new or _goes_ahead(args, pending.preview)):
            return
        done = await pending.confirm()
        terminal.say(f"Restored. {done.summary[1]}")
        if is_new:
            terminal.say(f"A new state was made in {args.state.absolute()}.")
        if not service.is_running:
            place = "that database" if args.database else args.state
            terminal.say(f"No service is running on {place}. No job runs until one is started.")
        if any(job.obstacle and job.obstacle.code is Why.RESTORED for job in await service.jobs()):
            terminal.say("Once this service runs and the source does not, run `starwheel resume --restored`.")


def _goes_ahead(args: argparse.Namespace, preview: Restoration) -> bool:
    from starwheel.host import terminal

    for line in (*preview.summary, *(f"  {note}" for note in preview.notes)):
        terminal.say(line)
    if preview.more_notes:
        terminal.say(f"  And {preview.more_notes:,} more.")
    if args.dry_run or not preview.changes:
        terminal.say(
            "Nothing was changed, since this is a dry run." if args.dry_run else "All of it is here already."
        )
        return False
    if not args.yes and terminal.is_attended() and not terminal.agrees("Restore it?"):
        raise Refused("Nothing was restored.")
    return True
