"""The soak's handlers file, in either home.

Each start is also printed, because the history alone would show a run that happened twice as one record.
"""

import os
import time

import starwheel
from starwheel.scheduler.runner import activity

app = starwheel.app("soak")


def witness():
    """In one write, which no buffer holds back and no other thread can split."""
    run = activity.get()  # A cron event does not carry its due time.
    os.write(1, f"started {run.name} {run.at} {time.time_ns() // 10**6}\n".encode())


@app.handler
def plain(job):
    witness()


@app.handler
async def waiting(job):
    witness()
    await starwheel.sleep(0.2)


@app.handler
async def slow(job):
    """Due every 10 s. One run in six outlasts two more, so that the overlap policy decides."""
    witness()
    await starwheel.sleep(25 if job.at().second < 10 else 0.2)


@app.handler
def task(job):
    job.again_in("minutes", 1)
    witness()


@app.handler
async def invoking(job, meter):
    witness()
    await job.invoke("meter", "snapshot", {"meter": meter, "at": round(job.at().timestamp() * 1_000)})


@app.handler(resume=True)
async def listening(job, event, meter):
    await job.invoke("meter", "snapshot", {"meter": meter, "at": event["at"]})


@app.on_cron
def on_cron(event, last):
    witness()
