"""A spec as a whole: reading it, its functions, its errors and its description."""

import pytest
from stellar_sdk import scval

from starwheel.errors import Refused
from starwheel.soroban.spec import ContractSpec

NOBODY = "CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABSC4"
EMPTY_WASM = b"\0asm\1\0\0\0"


def wasm_with_spec(payload):
    section = b"\x0econtractspecv0" + payload
    return EMPTY_WASM + bytes([0, len(section) & 127 | 128, len(section) >> 7]) + section


@pytest.fixture
def spec(entries):
    return ContractSpec(
        [
            entries.function("__constructor", {"admin": "address"}),
            entries.function("read", {"note": ("option", "string"), "at": "u64"}, ("vec", "u32"), b"Reads."),
            entries.function("close", {}, doc=b"Cut \xc3"),
            entries.errors("Fault", TooEarly=(1, b"Wait for\nthe period."), Closed=(2, b""), Full=(3, b"")),
            entries.errors("Token", Frozen=(3, b"Ask the issuer.")),
        ]
    )


def test_a_spec_is_read_from_wasm(entries):
    spec = ContractSpec.from_wasm(wasm_with_spec(entries.function("set", {"n": "u32"}).to_xdr_bytes()))
    assert spec.encode_args("set", {"n": 4}) == [scval.to_uint32(4)]


@pytest.mark.parametrize(
    ("wasm", "cause"),
    [
        (b"<html></html>", "cannot be read"),
        (EMPTY_WASM, "without a spec"),
        (wasm_with_spec(b"\0\0\0\x63"), "cannot be read"),
        (wasm_with_spec(b"\0\0\0\0\0\0"), "cannot be read"),
    ],
)
def test_wasm_without_a_readable_spec_is_refused(wasm, cause):
    with pytest.raises(Refused, match=cause):
        ContractSpec.from_wasm(wasm)


@pytest.mark.parametrize("levels", [70, 400, 2000])
def test_a_type_nested_too_deeply_is_refused(entries, levels):
    flat = entries.function("f", {}, "u32").to_xdr_bytes()
    vec_of = entries.type(("vec", "u32")).to_xdr_bytes()[:4]
    with pytest.raises(Refused, match="contract's spec"):
        ContractSpec.from_wasm(wasm_with_spec(flat[:-4] + vec_of * levels + flat[-4:]))


def test_arguments_follow_the_function_and_an_option_may_be_left_out(spec):
    assert spec.encode_args("read", {"at": 1, "note": "a"}) == [scval.to_string("a"), scval.to_uint64(1)]
    assert spec.encode_args("read", {"at": 1}) == [scval.to_void(), scval.to_uint64(1)]


@pytest.mark.parametrize(
    ("function", "args", "field", "message"),
    [
        ("reed", {}, "function", "The contract has no function reed. It has close, read."),
        ("__constructor", {}, "function", "The contract has no function __constructor. It has close, read."),
        ("read", {}, "args.at", "The argument “at” (u64) is missing."),
        ("read", {"att": 1}, "args.att", "The argument “att” is unknown; read takes note, at."),
        ("close", {"a": 1}, "args.a", "The argument “a” is unknown; close takes none."),
        ("read", [1], "args", "The arguments need to be a JSON object, with each one under its name."),
    ],
)
def test_a_call_that_does_not_fit_is_refused(spec, function, args, field, message):
    with pytest.raises(Refused) as refusal:
        spec.encode_args(function, args)
    assert (refusal.value.field, str(refusal.value)) == (field, message)


def test_errors_are_named(spec):
    assert [spec.error_name(code) for code in (1, 2, 3, 4)] == [
        "TooEarly (Wait for the period.)",
        "Closed",
        "Fault.Full or Token.Frozen (Ask the issuer.)",
        None,
    ]


def test_the_description_lists_what_can_be_called(spec):
    note = {"name": "note", "type": "Option<String>", "widget": "text", "optional": True, "example": "text"}
    at = {"name": "at", "type": "u64", "widget": "integer", "optional": False, "example": 0}
    inputs = [input_ | {"doc": "Reads."} for input_ in (note, at)]
    whole = {"path": "", "type": "Vec<u32>", "widget": "json", "optional": False}
    assert spec.describe() == {
        "events": [],
        "declares_events": False,
        "functions": [
            {"name": "read", "doc": "Reads.", "inputs": inputs, "output": "Vec<u32>", "parts": [whole]},
            {"name": "close", "doc": "Cut \ufffd", "inputs": [], "output": "void", "parts": []},
        ],
    }


def described(spec):
    return spec.describe()["functions"][0]["inputs"][0]


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("bool", ("bool", "bool", False)),
        ("i128", ("i128", "integer", 0)),
        ("address", ("Address", "text", NOBODY)),
        (("bytes_n", 2), ("BytesN<2>", "text", "0000")),
        ("Band", ("Band", "choice", 1)),
        (("option", "Side"), ("Option<Side>", "choice", "Buy")),
        ("Plan", ("Plan", "json", {"Flat": {"price": 0, "band": 1}})),
        ("Tree", ("Tree", "json", {"Many": []})),
        ("Chain", ("Chain", "json", {"next": None})),
        (
            ("map", "u32", ("tuple", "val", "bool")),
            ("Map<u32, (Val, bool)>", "json", {"0": [{"u32": 0}, False]}),
        ),
        (("result", "u32", "error"), ("Result<u32, Error>", "json", 0)),
        ("Endless", ("Endless", "json", None)),
        (("bytes_n", 2**32 - 1), ("BytesN<4294967295>", "text", None)),
    ],
)
def test_each_input_has_a_widget_and_an_example(echo, shape, expected):
    input_ = described(echo(shape))
    assert (input_["type"], input_["widget"], input_["example"]) == expected


def test_choices_hold_the_values_to_send(echo):
    assert described(echo("Band"))["choices"] == [
        {"label": "Day", "value": 1},
        {"label": "Night", "value": 5},
    ]
    assert [choice["value"] for choice in described(echo("Side"))["choices"]] == ["Buy", "Sell"]


def test_a_type_that_doubles_at_each_level_gets_no_example(entries):
    types = [entries.struct(f"T{n}", {"a": f"T{n + 1}", "b": f"T{n + 1}"}) for n in range(30)]
    spec = ContractSpec([*types, entries.enum("T30", A=1), entries.function("f", {"x": "T0"})])
    assert described(spec)["example"] is None


def test_the_asset_contract_has_the_signatures_of_the_host():
    signatures = {
        f"{f['name']}({', '.join(i['type'] for i in f['inputs'])}) {f['output']}"
        for f in ContractSpec.stellar_asset().describe()["functions"]
    }
    assert signatures == {
        "admin() Address",
        "allowance(Address, Address) i128",
        "approve(Address, Address, i128, u32) void",
        "authorized(Address) bool",
        "balance(Address) i128",
        "burn(Address, i128) void",
        "burn_from(Address, Address, i128) void",
        "clawback(Address, i128) void",
        "decimals() u32",
        "mint(Address, i128) void",
        "name() String",
        "set_admin(Address) void",
        "set_authorized(Address, bool) void",
        "symbol() String",
        "transfer(Address, MuxedAddress, i128) void",
        "transfer_from(Address, Address, Address, i128) void",
        "trust(Address) void",
    }


def test_the_asset_contract_takes_addresses_in_the_order_of_the_host():
    spec = ContractSpec.stellar_asset()
    names = {f["name"]: [i["name"] for i in f["inputs"]] for f in spec.describe()["functions"]}
    assert names["transfer"] == ["from", "to", "amount"]
    assert names["transfer_from"] == ["spender", "from", "to", "amount"]
    assert names["approve"] == ["from", "spender", "amount", "live_until_ledger"]
    assert names["allowance"] == ["from", "spender"]
    assert names["burn_from"] == ["spender", "from", "amount"]
    assert spec.error_name(13) == "TrustlineMissingError (the account has no trustline for the asset)"
