"""Each rival of `test_nonce.py` once more, against the real Soroban host."""

import asyncio
import json
from dataclasses import replace

from stellar_sdk import TransactionBuilder, scval

from soroban.real_host import Browser, on_the_sandbox
from soroban.test_nonce import in_profile
from starwheel.model.actions import OpenChannels
from support.relay import denied
from support.sandbox import METER, PASSPHRASE


@on_the_sandbox
async def test_two_copies_at_once_and_a_stale_one_count_once(browser):
    await browser.succeed(browser.order(OpenChannels(2)))
    order, rival, stale = browser.snapshot(1), Browser(browser.sandbox), Browser(browser.sandbox)
    await asyncio.gather(rival.open(), stale.open())
    outcomes = await asyncio.gather(
        browser.succeed(in_profile(1, order)), rival.succeed(in_profile(2, replace(order, channels=2)))
    )
    assert sorted(outcome.done_elsewhere for outcome in outcomes) == [False, True]
    late = await stale.succeed(in_profile(3, order))
    assert (late.done_elsewhere, late.fee, await browser.client.count("m1", 1)) == (True, 0, 1)


@on_the_sandbox
async def test_a_server_that_denies_a_landing_cannot_cause_a_second(browser):
    def lie_until_it_fails(method, result):
        statuses.append(result.get("status"))
        return result if "FAILED" in statuses else denied(method, {"result": result})["result"]

    statuses, browser.rewrite = [], lie_until_it_fails
    outcome = await browser.succeed(browser.snapshot(1))
    assert (outcome.done_elsewhere, await browser.client.count("m1", 1)) == (True, 1)
    assert "FAILED" in statuses


@on_the_sandbox
async def test_a_stranger_who_runs_the_signed_entry_first_makes_the_only_call(browser):
    client, post = browser.client, browser.post
    [stranger] = await client.new_accounts(1)

    async def lifting(url, body):
        if (request := json.loads(body))["method"] == "sendTransaction":
            browser.post = post
            [operation] = TransactionBuilder.from_xdr(
                request["params"]["transaction"], PASSPHRASE
            ).transaction.operations
            arguments = scval.to_symbol("m1"), scval.to_uint64(1)
            builder = await client.builder(stranger)
            await client.run(
                builder.append_invoke_contract_function_op(METER, "snapshot", arguments, operation.auth),
                stranger,
            )
        return await post(url, body)

    browser.post = lifting
    outcome = await browser.succeed(browser.snapshot(1))
    assert (outcome.done_elsewhere, await client.count("m1", 1)) == (True, 1)


@on_the_sandbox
async def test_the_dry_run_says_which_protection_a_call_has(browser):
    paying = await browser.inspector.dry_run(browser.snapshot(1))
    reading = await browser.inspector.dry_run(browser.invoke(METER, "count", {"meter": "m1", "at": 1}))
    assert (paying.has_nonce, paying.nonce_life_ms, reading.has_nonce) == (True, 86_400_000, False)
