"""Make a running service's declared jobs those of a file. It shows the difference first."""

import argparse
import json
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host import options
from starwheel.model.definition import DEFAULT_APP, MAX_SERVICE_JOBS
from starwheel.model.words import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="jobs in JSON, or a CSV table")
    parser.add_argument("--dry-run", action="store_true", help="only show the difference")
    parser.add_argument("--yes", "-y", action="store_true", help="do not ask; a script needs it to stop jobs")
    options.add_service(parser)


async def run(args: argparse.Namespace) -> None:
    from starwheel.api.commands import ApplyJobs, digest_of
    from starwheel.host import terminal
    from starwheel.host.connection import connect
    from starwheel.model.job import FILE_AT_SOURCE

    file, jobs = str(args.file.absolute()), options.jobs_in(args.file, MAX_SERVICE_JOBS)
    async with connect(args, running=True) as service:
        differences = await service.send(ApplyJobs(file, jobs, dry_run=True))
        for each in differences:
            terminal.say(each.said if each.app == DEFAULT_APP else f"{each.app}: {each.said}")
            for name, values in each.fields.items():
                was, will_be = (json.dumps(value, ensure_ascii=False) for value in values)
                terminal.say(f"    {name}: {was} -> {will_be}")
            if each.doubt:
                terminal.say(f"    Take care: {each.doubt}")
        sources = {job.declared_in for job in await service.jobs() if job.declared_in}
        for other in sorted(sources - {file, FILE_AT_SOURCE}):
            terminal.say(
                f"Take care: the declared jobs so far came from {other}. "
                "A restart with that file as --jobs undoes this."
            )
        count = sum(each.changes for each in differences)
        changes = counted(count, "change")
        if not args.dry_run:
            stopped = sum(each.stops for each in differences)
            if stopped and not (args.yes or terminal.is_attended()):
                raise Refused(f"This would stop {counted(stopped, 'job')}. To do that, add --yes.")
            if count and not args.yes:
                terminal.ask_if_attended(f"Apply {changes}?")
            await service.send(ApplyJobs(file, jobs, seen=digest_of(differences), confirmed=True))
    done = f"Would apply {changes}. This was a dry run." if args.dry_run else f"Applied {changes}."
    print(done if count else "There is nothing to change.")
