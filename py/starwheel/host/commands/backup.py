"""Save a service's jobs, history and settings to a file, whether or not it is running.

The file holds no secret, URL or token.
"""

import argparse
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.host.saving import replacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="an earlier backup there is replaced")
    parser.add_argument(
        "--handover", action="store_true", help="stop the jobs here, so that they go on where it is restored"
    )
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.backups import stop_for_move, take_backup, take_handover
    from starwheel.host import terminal
    from starwheel.host.connection import connect
    from starwheel.jobfiles.archive import TOO_LARGE
    from starwheel.model.backup import MAX_BACKUP_BYTES

    path: Path = args.file
    try:
        _check_replaceable(path)
        with replacing(path) as file:
            async with connect(args, running=args.handover) as service:
                if args.handover:
                    terminal.ask_if_attended("No job will start here any more. Go on?")
                    terminal.say("The jobs are held. To take them back, give up the move in the dashboard.")
                    await stop_for_move(
                        service.send, lambda names: terminal.say(f"Waiting for “{names[0]}”…")
                    )
                take = take_handover if args.handover else take_backup
                await take(service.send, lambda text: file.write(text.encode("ascii")))
            size = file.tell()
    except OSError as error:
        raise Refused(f"Cannot write {args.file}: {error.strerror}.") from None
    terminal.say(f"Saved the {'handover' if args.handover else 'backup'} to {args.file}, {size:,} bytes.")
    if size > MAX_BACKUP_BYTES:
        raise Refused(f"{TOO_LARGE} Stop the service, and copy its state as well.")


def _check_replaceable(path: Path) -> None:
    """A slip must not cost the job file, a key or the state itself."""
    from starwheel.jobfiles.archive import START_BYTES, is_archive

    if path.is_file():
        with path.open("rb") as file:
            start = file.read(START_BYTES)
        if not start or is_archive(start):
            return
    if path.exists():
        raise Refused(f"{path} exists, and is not a backup. Give another name.")
