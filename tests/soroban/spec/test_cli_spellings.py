"""What the Stellar CLI takes, besides a contract's own names and plain addresses."""

import pytest
from stellar_sdk import Keypair, scval

from starwheel.errors import Refused
from starwheel.soroban.spec import ContractSpec

PAYER, OTHER = (Keypair.from_raw_ed25519_seed(bytes([n]) * 32).public_key for n in (1, 2))
NAMES = {"payer": PAYER, "7": PAYER, "George": PAYER, OTHER: PAYER}


@pytest.fixture
def spec(entries):
    return ContractSpec([entries.function("set_rate", {"opens_at": "u32", "maxKWh": "u32"}, "u32")])


def test_functions_and_arguments_may_be_in_kebab_case(spec):
    assert spec.function_named("set-rate") == "set_rate"
    encoded = spec.encode_args("set-rate", {"max-k-wh": 2, "opens-at": 1})
    assert encoded == [scval.to_uint32(1), scval.to_uint32(2)]


def test_two_spellings_of_one_argument_are_refused(spec):
    with pytest.raises(Refused, match="“opens_at” is given twice"):
        spec.encode_args("set_rate", {"opens-at": 1, "opens_at": 1, "maxKWh": 2})


@pytest.mark.parametrize(
    ("shape", "spelled", "plain"),
    [
        ("string", 5, "5"),
        (("vec", "symbol"), [5], ["5"]),
        ("address", "payer", PAYER),
        ("address", OTHER, OTHER),
        ("muxed_address", "George", PAYER),
        ("string", "payer", "payer"),
        (("vec", ("option", "address")), ["payer"], [PAYER]),
        (("map", "address", "address"), {"7": "payer"}, {PAYER: PAYER}),
        ("val", {"vec": [{"address": "payer"}]}, {"vec": [{"address": PAYER}]}),
    ],
)
def test_numbers_stand_for_text_and_names_for_addresses(echo, shape, spelled, plain):
    spec = echo(shape)
    assert spec.encode_args("echo", {"x": spelled}, NAMES) == spec.encode_args("echo", {"x": plain})


@pytest.mark.parametrize(
    ("shape", "value", "words"),
    [("address", "payee", "or the name of a key or an alias; none has"), ("string", 1.5, "needs quotes")],
)
def test_an_unknown_name_and_a_fraction_are_refused(echo, shape, value, words):
    with pytest.raises(Refused, match=words):
        echo(shape).encode_args("echo", {"x": value}, NAMES)
