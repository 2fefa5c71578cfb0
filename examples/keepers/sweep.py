"""After each deposit, sweeps all that the key holds above its float: 99% to a vault, and 1% as a fee.

starwheel run --handlers examples/keepers/sweep.py

To see it, send `operator` some XLM from another key. Kill it between the steps, and it still makes each once.
"""

import starwheel

FLOAT = 1_000_000 * 10**7  # In stroops. The sandbox's operator begins with this much.
VAULT = "GABUBNBAIHZ665K4BXSHEEL42FBYIVZDCCLWZBMFUPNO7S63A6HCLU54"
FEES = "GA3CZD7YRIDWZ55IPWIESM6OYENRTALBZ4FW547IY3W72GN2D6P6SXHP"

app = starwheel.app("treasury")


@app.on_event("native", "transfer", where={"to": "operator"}, resume=True)
async def sweep(job, event):
    me = job.address()
    # A replay gets the balance that it first read, and so goes on to the fee.
    excess = await job.read("native", "balance", {"id": me}) - FLOAT
    if excess < 10**7:
        return "Nothing to sweep"
    fee = excess // 100
    await job.invoke("native", "transfer", {"from": me, "to": VAULT, "amount": excess - fee}, step="vault")
    await job.invoke("native", "transfer", {"from": me, "to": FEES, "amount": fee}, step="fee")
    return {"deposit": event["amount"], "swept": excess}
