"""The benchmark's --handlers file. Each handler's first line reads the clock."""

import asyncio
from time import time

import starwheel

app = starwheel.app("bench")
started = []
due = {}
ticks = []
tick_times = {}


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


@app.handler
def ticker(job):
    now, at = time(), job.at().timestamp()
    ticks.append(round((now - at) * 1_000))
    tick_times.setdefault(job.id(), []).append(at)


def tick(count):
    for number in range(count):
        app.schedule(ticker, round(time() + 1) * 1_000 + 100 * number // count, 100)


def ticks_passed_over():
    return sum(round((times[-1] - times[0]) * 10) + 1 - len(times) for times in tick_times.values())


@app.handler
async def fan_out(job, count, awaits):
    await create_many(count, awaits)


async def create_many(count, awaits):
    for number in range(count):
        app.schedule(nothing, 4 * 10**12 + number)
        if awaits:
            await asyncio.sleep(0)


def arm(handler, first, span_ms):
    started.clear()
    due.clear()
    for number in range(1_000):
        at = first + span_ms * number // 1_000
        due[app.schedule(handler, at)] = at


def lateness():
    return [round(moment * 1_000) - due[job] for moment, job in started]
