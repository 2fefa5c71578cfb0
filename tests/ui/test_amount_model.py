"""An amount in the editor, between tokens whose decimals differ, and while they are not known."""

from dataclasses import replace

import pytest

from starwheel import Refused
from starwheel.model.actions import Invoke
from starwheel.model.settings import Settings
from starwheel.ui.forms.amount import Amount
from starwheel.ui.model.draft import argument_texts, read_argument
from support.records import contract_job
from support.treasury import USD

WEI = replace(USD, symbol="WEI", decimals=18)
CALL = Invoke(USD.contract, "transfer", {"amount": 125_050})
STORED = contract_job("Rent", "@daily", **CALL.columns()._asdict())


def opened():
    return Amount(STORED, Settings(tokens={"sandbox": {USD.contract: USD}}))


@pytest.mark.parametrize(
    ("token", "text", "stored"),
    [(USD, "1250.5", 125_050), (USD, "0", 0), (WEI, "1.000000000000000001", "1000000000000000001")],
)
def test_a_field_and_its_argument_turn_into_each_other_exactly(token, text, stored):
    input_ = {"name": "amount", "type": "i128", "widget": "integer", "optional": False, "token": token}
    assert read_argument(input_, text) == stored
    assert argument_texts([input_], {"amount": stored}) == {"amount": text}


def test_another_token_gets_the_same_whole_tokens_or_refuses_them():
    assert opened().carried_into(CALL.args, WEI) == {"amount": "1250500000000000000000"}
    with pytest.raises(Refused, match="more decimals"):
        opened().carried_into(CALL.args, replace(USD, decimals=0))


def test_with_unknown_decimals_only_the_stored_amount_is_saved():
    amount = Amount(STORED, Settings())
    amount.vouch_for("sandbox", CALL, None, is_unread=True)
    for network, call in (
        ("sandbox", replace(CALL, args={"amount": 1250})),
        ("sandbox", replace(CALL, contract="other")),
        ("testnet", CALL),
    ):
        with pytest.raises(Refused, match="decimals could not be read"):
            amount.vouch_for(network, call, None, is_unread=True)


def test_units_typed_before_a_slow_answer_are_shown_once_before_they_are_saved():
    amount, call = Amount(STORED, Settings()), replace(CALL, args={"amount": 1250})
    amount.typed_blind = True
    with pytest.raises(Refused, match=r"1250 is 12\.50 USD"):
        amount.vouch_for("sandbox", call, USD, is_unread=False)
    amount.vouch_for("sandbox", call, USD, is_unread=False)
