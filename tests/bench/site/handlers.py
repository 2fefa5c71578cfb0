"""The benchmark's --handlers file. Each handler's first line reads the clock."""

from time import time

import starwheel

app = starwheel.app("bench")
started = []
due = {}


@app.handler
def stored(job):
    started.append((time(), job))


@app.handler
async def stored_async(job):
    started.append((time(), job))


def closure(job):
    started.append((time(), job))


@app.handler
def nothing(job):
    pass


def arm(handler, first, span_ms):
    started.clear()
    due.clear()
    for number in range(1_000):
        at = first + span_ms * number // 1_000
        due[app.schedule(handler, at)] = at


def lateness():
    return [round(moment * 1_000) - due[job] for moment, job in started]
