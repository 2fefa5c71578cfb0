"""Amounts of tokens, lists of payees, and the addresses in them."""

import random
from decimal import Decimal, localcontext

import pytest
from stellar_sdk import Asset, Keypair, MuxedAccount

from starwheel import Refused, strkeys
from starwheel.model.fields import read_definition, write_definition
from starwheel.model.payees import MAX_PAYEES
from starwheel.model.settings import MAINNET
from starwheel.model.tokens import Token, contract_of_asset
from support.treasury import address, payee, people


@pytest.mark.parametrize(
    ("decimals", "typed", "units", "shown"),
    [
        (7, "1250", 12_500_000_000, "1,250 T"),
        (7, "1250.5", 12_505_000_000, "1,250.50 T"),
        (7, 1250.5, 12_505_000_000, "1,250.50 T"),
        (7, ".0000001", 1, "0.0000001 T"),
        (7, Decimal("1E+3"), 10**10, "1,000 T"),
        (1, "0.50", 5, "0.5 T"),
        (0, 100, 100, "100 T"),
        (
            18,
            "123456789012.000000000000000001",
            123456789012 * 10**18 + 1,
            "123,456,789,012.000000000000000001 T",
        ),
    ],
)
def test_an_amount_is_exact_both_ways_at_any_precision_of_decimals(decimals, typed, units, shown):
    token = Token("C", "T", decimals)
    with localcontext(prec=3):
        assert (token.units(typed), token.shown(units), token.units(token.whole(units))) == (
            units,
            shown,
            units,
        )


@pytest.mark.parametrize(
    "typed",
    ["1,250", "0", "0.00", "-1", "1e3", "", "١٢", "1.001", "9" * 39, 0.1 + 0.2, True, None, 10**5000],
    ids=range(13),
)
def test_what_is_no_amount_of_the_token_is_refused(typed):
    with pytest.raises(Refused):
        Token("C", "T", 2).units(typed)


def test_an_assets_contract_is_the_one_that_the_sdk_derives():
    issuer = Keypair.random().public_key
    assert contract_of_asset("native", MAINNET) == Asset.native().contract_id(MAINNET)
    for code in ("A", "USDC", "EURO5", "TWELVE123456"):
        assert contract_of_asset(f"{code}:{issuer}", MAINNET) == Asset(code, issuer).contract_id(MAINNET)


def test_an_address_with_any_one_character_changed_is_refused():
    chance, account = random.Random(1), address(7)
    for text in (account, address(7, "C"), MuxedAccount(account, 2**63 + 5).account_muxed):
        assert strkeys.is_address(text)
        for place, letter in enumerate(text):
            other = chance.choice("ABCDEFGHIJKLMNOPQRSTUVWXYZ234567".replace(letter, ""))
            assert not strkeys.is_address(text[:place] + other + text[place + 1 :])


JOB = {"name": "Payroll", "schedule": "0 10 1 * *", "kind": "payout", "contract": "usd"}


def test_a_payout_is_written_as_it_is_read():
    fields = JOB | {"from": address(9), "payees": [payee(0, "1250.50", reference="S-001"), payee(1, 80)]}
    job = read_definition(fields)
    assert (job.action.total, job.action.summary()) == ("1330.5", "pay 2 payees in usd")
    assert write_definition(job)["payees"][0] == payee(0, "1250.5", reference="S-001")
    assert read_definition(write_definition(job)) == job


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "needs its payees"),
        ({"payees": []}, "1 to 5,000 payees"),
        ({"payees": people(MAX_PAYEES + 1)}, "1 to 5,000 payees"),
        (
            {"payees": [payee(0), payee(1, "1,5"), payee(0)]},
            "Payee 2: '1,5' is no amount.*Payee 3: It repeats payee 1",
        ),
        ({"payees": [payee(0, to=address(0)[:-1] + "A")]}, "checksum"),
        ({"payees": [payee(0, to=strkeys.new_secret())]}, "holds a secret key"),
        ({"payees": [payee(0, amuont=1)]}, "Did you mean amount"),
        ({"payees": people(1), "from": "treasury"}, "is no address"),
        ({"payees": people(1), "function": "transfer"}, "has no function"),
        ({"payees": people(1), "kind": "contract", "function": "transfer"}, "has no payees"),
        ({"payees": people(1), "contract": "USD:GABC"}, "is no asset"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_payout_is_refused_with_every_bad_row(fields, cause):
    with pytest.raises(Refused, match=cause):
        read_definition(JOB | fields)
