"""What the page asks its Soroban worker about tokens."""

import time

from stellar_sdk import Keypair

from starwheel.model.example_payees import EXAMPLE_PAYEES
from support.app_tab import AppTab, funded_key
from support.sandbox import USD, make_payees


def test_a_payout_is_checked_capped_and_paid_through_the_worker(server, chromium):
    page, payer = AppTab(chromium.open(server.url)), {"key": "operator", "network": "sandbox"}
    page.wait_for_soroban()
    assert page.command("token", network="sandbox", contract="usd") == {
        "contract": USD,
        "symbol": "USD",
        "decimals": 7,
    }
    assert page.command("token", network="sandbox", contract="meter") is None
    holder, until = funded_key(server).public_key, int(time.time() + 3_600) * 1000
    approval = page.command("approval", payer=payer, token="usd", holder=holder, amount="2", until=until)
    assert approval["units"] == 20_000_000

    def payout(addresses):
        payees = [{"to": to, "amount": "1"} for to in addresses]
        return {"name": "Pay", "kind": "payout", "contract": "usd", "schedule": "0 9 1 1 *", "payees": payees}

    page.command("set_cap", payer=payer, token="usd", amount="3")
    page.command("act", action="run_now", ids=[page.command("create", job=payout(EXAMPLE_PAYEES[:2]))])
    page.wait_for_runs("Pay")
    found = page.command(
        "check_payout", job=payout([*make_payees(server, 2), holder, Keypair.random().public_key])
    )
    assert (found["holding"]["spent_today"], found["shortage"]["code"]) == (20_000_000, "Paying.OVER_CAP")
    codes = {position: reason["code"] for position, reason in found["obstacles"].items()}
    assert codes == {"2": "Paying.NO_TRUSTLINE", "3": "Paying.NO_ACCOUNT"}
