"""Sets the meter's tariff from a price feed, whenever that has moved by 1% or more.

python3 examples/keepers/price_feed.py &
starwheel run --handlers examples/keepers/price_pusher.py
"""

from decimal import Decimal

import starwheel

FEED = "http://127.0.0.1:8419/price"

app = starwheel.app("prices")


@app.handler
async def push(job, last):
    reply = await starwheel.fetch(FEED, timeout=4)
    rate = int(reply.json(parse_float=Decimal)["price"] * 10_000)
    if abs(rate - last) * 100 < last:
        return f"{last} is close enough to {rate}"
    await job.invoke("meter", "recalculate_tariff", {"rate": rate, "opens_at": 0})
    job.set_args([rate])  # Stored with the job, so a restart remembers it.
    return f"{last} became {rate}"


@app.on_start
def start():
    app.schedule(push, "every 5s", args=[0], name="Push the price")
