"""Events are read and decoded in the Soroban worker, whose stellar-sdk is cut down."""

from stellar_sdk import Keypair, scval

from support.app_tab import AppTab, read_contract
from support.sandbox import METER


def test_a_classic_deposit_makes_a_call_with_its_amount(server, chromium):
    page, address = AppTab(chromium.open(server.url)), Keypair.random().public_key
    page.wait_for_soroban()
    on = {"contract": "native", "event": "transfer", "where": {"to": address}}
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": "gift", "at": "{{event.amount}}"}}
    page.command("create", job={"name": "On deposit", "on": on, **call})
    then = {"contract": "meter", "event": "recorded", "where": {"meter": "gift"}}
    again = call | {"args": {"meter": "echo", "at": "{{event.at}}"}}
    page.command("create", job={"name": "After it", "on": then, **again})
    server.json(f"friendbot?addr={Keypair.random().public_key}")  # Somebody else's.
    server.json(f"friendbot?addr={address}")
    page.wait_for_runs("After it")
    for meter in ("gift", "echo"):
        arguments = scval.to_symbol(meter), scval.to_uint64(10**11)
        assert read_contract(server.rpc_url, METER, "count", *arguments) == 1
