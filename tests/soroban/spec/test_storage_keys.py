import pytest
from stellar_sdk import Keypair, scval

from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.spec.storage_keys import spell

PAYER = Keypair.from_raw_ed25519_seed(bytes(32)).public_key


def case(name, *content):
    return scval.to_vec([scval.to_symbol(name), *content])


def meanings(written):
    return ContractSpec([]).storage_keys(written, {"payer": PAYER})


@pytest.mark.parametrize(
    ("written", "key"),
    [
        ("Config", case("Config")),
        ("two words", scval.to_string("two words")),
        ("ab" * 32, scval.to_bytes(b"\xab" * 32)),
        ({"Pair": ["payer", 7]}, case("Pair", scval.to_address(PAYER), scval.to_uint64(7))),
        ({"Round": {"timepoint": "7"}}, case("Round", scval.to_timepoint(7))),
        (["a", -1], scval.to_vec([scval.to_symbol("a"), scval.to_int128(-1)])),
        (
            {"Allowance": {"spender": PAYER, "from": PAYER}},
            case("Allowance", scval.to_struct(dict.fromkeys(("from", "spender"), scval.to_address(PAYER)))),
        ),
    ],
)
def test_a_key_is_found_with_no_spec_and_again_by_the_name_that_a_run_shows(written, key):
    assert key in meanings(written)
    assert "Round" in written or key in meanings(spell(key))  # A name drops the rarer types.


def test_xdr_and_tags_mean_one_key_and_guesses_are_bounded():
    assert meanings("AAAAAwAAAAE=") == meanings({"u32": 1}) == [scval.to_uint32(1)]
    assert len(meanings([[1] * 20] * 20)) == 16
