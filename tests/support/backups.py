"""Backups of virtual worlds, taken and restored as a client does: through JSON, both ways."""

import io
import json
from hashlib import sha256

from starwheel.api import backups
from starwheel.api.requests import read_request, write_request
from starwheel.model.codec import decode, dumps, from_data, to_data
from starwheel.model.run import Run


def sender(world):
    async def send(request):
        arrived = read_request(request.wire_name, json.loads(json.dumps(write_request(request))))
        kind = request.answer_type()
        return from_data(json.loads(dumps(to_data(await world.send(arrived), kind))), kind)

    return send


async def backup_of(world, progress=lambda *_: None):
    pieces = []
    await backups.take_backup(sender(world), pieces.append, progress)
    return "".join(pieces).encode()


async def handover_of(world, **options):
    pieces = []
    await backups.take_handover(sender(world), pieces.append, **options)
    return "".join(pieces).encode()


async def move_out(world):
    await backups.stop_for_move(sender(world))
    return await handover_of(world)


async def prepared(world, data):
    return await backups.prepare_restore(sender(world), io.BytesIO(data))


async def restore(world, data):
    done = await (await prepared(world, data)).confirm()
    await world.run(0)
    return done


def codes(restoration):
    return [each.code for each in (*restoration.summary, *restoration.notes)]


def named(world, name):
    return next((job for job in world.page.state.listed() if job.definition.name == name), None)


def stored_runs(world, name=None):
    runs = (decode(text, Run) for text in world.tables["runs"].values())
    return sorted((run for run in runs if name in (None, run.name)), key=lambda run: run.at)


def records_of(data):
    return [json.loads(line) for line in data.splitlines()[1:-1]]


def sealed(records):
    """A file with a right checksum, whatever it holds."""
    text = "".join(f"{dumps(each)}\n" for each in [{"starwheel": "backup", "format": 2}, *records]).encode()
    return text + dumps({"sha256": sha256(text).hexdigest()}).encode()
