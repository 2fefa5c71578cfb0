"""What the page asks its Soroban worker about tokens."""

import time

from stellar_sdk import Keypair

from starwheel.model.example_payees import EXAMPLE_PAYEES
from support.app_tab import PASSPHRASE, AppTab, funded_key
from support.sandbox import OPERATOR, USD, make_payees
from support.waiting import until


def test_a_payout_is_checked_capped_and_paid_through_the_worker(server, chromium):
    page, payer = AppTab(chromium.open(server.url)), {"key": "operator", "network": "sandbox"}
    page.wait_for_soroban()
    assert page.command("token", network="sandbox", contract="usd") == {
        "contract": USD,
        "symbol": "USD",
        "decimals": 7,
    }
    assert page.command("token", network="sandbox", contract="meter") is None
    holder, end = funded_key(server).public_key, int(time.time() + 3_600) * 1000
    approval = page.command("approval", payer=payer, token="usd", holder=holder, amount="2", until=end)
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


_SPENT_ELSEWHERE = """
from starwheel.interop import now
from starwheel.model.tables import DailySpending, spent_key
day = DailySpending(now() // 86_400_000, 0, {{{!r}: 30_000_000}})
client._soroban.count_spent(spent_key({!r}, {!r}), day)
"""


def test_the_worker_counts_what_a_restore_says_was_spent(server, chromium):
    page = AppTab(chromium.open(server.url))
    page.wait_for_soroban()
    page.command("set_cap", payer={"key": "operator", "network": "sandbox"}, token="usd", amount="3")
    page.python(_SPENT_ELSEWHERE.format(USD, PASSPHRASE, OPERATOR.public_key))
    args = {"from": "operator", "to": EXAMPLE_PAYEES[0], "amount": 1}
    job = page.create("Pay", "0 9 1 1 *", contract="usd", function="transfer", args=args)
    page.command("act", action="run_now", ids=[job])
    waits_for = until(
        lambda: page.python(
            f"(run := client.state.jobs[{job}].run) and run.waits_for and repr(run.waits_for)"
        )
    )
    assert "OVER_CAP" in waits_for
