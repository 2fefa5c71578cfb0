"""Try it: python3 serve.py --handlers examples/handlers.py"""

from datetime import UTC, datetime

import starwheel

app = starwheel.app("metering")


@app.handler
async def snapshot(job, meter):
    job.again_in("minutes", 5)  # First, so that it is kept even if the call fails.
    at = int(job.at().timestamp())
    receipt = await job.invoke("meter", "snapshot", {"meter": meter, "at": at})
    print(f"{meter} at {at} has been recorded {receipt.value} time(s): {receipt.hash}")


@app.on_cron
def on_cron(event, last):
    print(f"{event.tag} ({event.when})")


@app.on_start
def start():
    app.task(datetime.now(UTC), snapshot, ["m1"], name="snapshot-m1")
    app.cron.add("*/5 * * * *", "every five minutes", retrigger=True)
