"""The soak's handlers file. It runs in the page.

Each start is also printed, because the history alone would show a run that happened twice as one record.
"""

import asyncio

import js

import __main__
import starwheel
from starwheel.scheduler.runner import activity

app = starwheel.app("soak")


def witness():
    run = activity.get()  # A cron event does not carry its due time.
    print("started", run.name, run.at, int(js.Date.now()))


async def pause(ms):
    """On the wheel, since a hidden tab throttles `asyncio.sleep`."""
    over = asyncio.Event()
    __main__.client.after(ms, over.set)
    await over.wait()


@app.handler
def plain(job):
    witness()


@app.handler
async def waiting(job):
    witness()
    await pause(200)


@app.handler
async def slow(job):
    """Due every 10 s. One run in six outlasts two more, so that the overlap policy decides."""
    witness()
    await pause(25_000 if job.at().second < 10 else 200)


@app.handler
def task(job):
    job.again_in("minutes", 1)
    witness()


@app.handler
async def invoking(job, meter):
    witness()
    await job.invoke("meter", "snapshot", {"meter": meter, "at": int(job.at().timestamp())})


@app.on_cron
def on_cron(event, last):
    witness()
