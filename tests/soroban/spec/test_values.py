"""Each type's spelling and each refusal. Expected values are written in the SDK's own JSON for XDR."""

import pytest
from stellar_sdk import scval, xdr
from stellar_sdk.strkey import StrKey

from starwheel.errors import Refused
from starwheel.soroban.spec import decode_tagged, decode_untyped

ACCOUNT = StrKey.encode_ed25519_public_key(bytes(range(100, 132)))
CONTRACT = StrKey.encode_contract(bytes(32))
MUXED = StrKey.encode_med25519_public_key(bytes(range(40)))
MUXED_CONTRACT = StrKey.encode_muxed_contract(bytes(range(40)))
POOL = StrKey.encode_liquidity_pool(bytes(32))
SEED = StrKey.encode_ed25519_secret_seed(bytes(range(32)))
TOO_EARLY = {"error": {"contract": 3}}


def vec(*items):
    return {"vec": list(items)}


def pairs(*entries):
    return {"map": [{"key": key, "val": value} for key, value in entries]}


def sym(name):
    return {"symbol": name}


def u32(number):
    return {"u32": number}


def encode(spec, value):
    (encoded,) = spec.encode_args("echo", {"x": value})
    return xdr.SCVal.from_xdr(encoded.to_xdr())


RATE = pairs((sym("band"), u32(5)), (sym("price"), {"i128": "-7"}))

BOTH_WAYS = [
    ("bool", False, {"bool": False}),
    ("void", None, "void"),
    (("tuple",), None, "void"),
    ("u32", 0, u32(0)),
    ("i32", -5, {"i32": -5}),
    ("u64", 18446744073709551615, {"u64": "18446744073709551615"}),
    ("i64", -9007199254740993, {"i64": "-9007199254740993"}),
    ("timepoint", 1800000000, {"timepoint": "1800000000"}),
    ("duration", 60, {"duration": "60"}),
    ("u128", 18446744073709551616, {"u128": "18446744073709551616"}),
    ("i128", -3, {"i128": "-3"}),
    ("u256", 7, {"u256": "7"}),
    ("i256", -7, {"i256": "-7"}),
    ("bytes", "", {"bytes": ""}),
    (("bytes_n", 2), "0aff", {"bytes": "0aff"}),
    ("string", "é\\n", {"string": r"\xc3\xa9\\n"}),
    ("string", {"string": r"a\xff"}, {"string": r"a\xff"}),
    ("symbol", "a" * 32, sym("a" * 32)),
    ("address", ACCOUNT, {"address": ACCOUNT}),
    ("muxed_address", CONTRACT, {"address": CONTRACT}),
    ("muxed_address", MUXED, {"address": MUXED}),
    ("error", {"error": {"storage": "missing_value"}}, {"error": {"storage": "missing_value"}}),
    ("Fault", TOO_EARLY, TOO_EARLY),
    (("option", "u32"), None, "void"),
    (("option", "bool"), False, {"bool": False}),
    (("result", "u32", "error"), 3, u32(3)),
    (("result", "u32", "Fault"), TOO_EARLY, TOO_EARLY),
    (("result", "Report", "error"), {"error": 3}, pairs((sym("error"), u32(3)))),
    (("vec", "u32"), [], vec()),
    (("tuple", "symbol", "u32"), ["a", 1], vec(sym("a"), u32(1))),
    ("Rate", {"price": -7, "band": 5}, RATE),
    ("Span", [2, True], vec(u32(2), {"bool": True})),
    ("Chain", {"next": {"next": None}}, pairs((sym("next"), pairs((sym("next"), "void"))))),
    ("Plan", "Off", vec(sym("Off"))),
    ("Plan", {"Flat": {"price": -7, "band": 5}}, vec(sym("Flat"), RATE)),
    ("Plan", {"Split": ["a", 1]}, vec(sym("Split"), sym("a"), u32(1))),
    ("Tree", {"Many": ["Leaf"]}, vec(sym("Many"), vec(vec(sym("Leaf"))))),
    (("map", "string", "u32"), {"true": 1}, pairs(({"string": "true"}, u32(1)))),
    (("map", "i128", "u32"), {"-5": 1}, pairs(({"i128": "-5"}, u32(1)))),
    (("map", "bool", "u32"), {"true": 1}, pairs(({"bool": True}, u32(1)))),
    (("map", "Side", "u32"), {"Buy": 1}, pairs((vec(sym("Buy")), u32(1)))),
    (("map", "Span", "u32"), {"[2,true]": 1}, pairs((vec(u32(2), {"bool": True}), u32(1)))),
    (("map", "string", "u32"), [[{"string": r"\xff"}, 1]], pairs(({"string": r"\xff"}, u32(1)))),
    ("val", "void", "void"),
    ("val", vec({"i64": 1}, pairs((sym("a"), TOO_EARLY))), vec({"i64": "1"}, pairs((sym("a"), TOO_EARLY)))),
    ("val", {"executable_tag": "v2"}, {"executable_tag": "v2"}),
]


@pytest.mark.parametrize(("shape", "spelled", "expected"), BOTH_WAYS)
def test_a_value_encodes_and_decodes(echo, shape, spelled, expected):
    spec = echo(shape)
    assert encode(spec, spelled).to_json_dict() == expected
    assert spec.decode_result("echo", xdr.SCVal.from_json_dict(expected)) == spelled


@pytest.mark.parametrize(
    ("shape", "spelled", "expected"),
    [
        ("u32", "010", u32(10)),
        ("i128", 2**64, {"i128": "18446744073709551616"}),
        ("u256", "0xFf", {"u256": "255"}),
        ("timepoint", {"timepoint": "12"}, {"timepoint": "12"}),
        ("duration", {"duration": 12}, {"duration": "12"}),
        ("bytes", [1, 255], {"bytes": "01ff"}),
        ("Span", {"1": True, "0": 2}, vec(u32(2), {"bool": True})),
        ("Band", "Night", u32(5)),
        ("Band", "5", u32(5)),
        ("Fault", "TooEarly", TOO_EARLY),
        ("error", 3, TOO_EARLY),
        ("val", {"string": "é"}, {"string": r"\xc3\xa9"}),
        ("val", pairs((sym("a"), None), (u32(9), None)), pairs((u32(9), "void"), (sym("a"), "void"))),
    ],
)
def test_other_spellings(echo, shape, spelled, expected):
    assert encode(echo(shape), spelled).to_json_dict() == expected


@pytest.mark.parametrize(
    ("shape", "keys"),
    [
        ("i32", ["-10", "-9", "9", "10"]),
        ("i128", ["-18446744073709551616", "-1", "0", "18446744073709551616"]),
        ("symbol", ["9", "Z", "_", "a", "aa", "b"]),
        ("string", ["", "aa", "b", "\uffff", "\U00010000"]),
        ("bytes", ["", "0000", "01"]),
        ("address", [ACCOUNT, CONTRACT]),
        (("vec", "u32"), ["[]", "[1]", "[1,9]", "[2]"]),
        (("option", "u32"), ["null", "0"]),
    ],
)
def test_map_keys_take_the_order_of_the_host(echo, shape, keys):
    spec = echo(("map", shape, "bool"))
    assert list(spec.decode_result("echo", encode(spec, dict.fromkeys(reversed(keys), True)))) == keys


@pytest.mark.parametrize("bits", [32, 64, 128, 256])
@pytest.mark.parametrize("sign", "ui")
def test_integers_stop_at_their_range(echo, sign, bits):
    spec = echo(f"{sign}{bits}")
    low, high = (0, 2**bits - 1) if sign == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    assert [scval.to_native(encode(spec, str(edge))) for edge in (low, high)] == [low, high]
    for outside in (low - 1, high + 1, "9" * 5000, 10**5000):
        with pytest.raises(Refused, match=f"range of {sign}{bits}, {low} to {high}"):
            encode(spec, outside)


@pytest.mark.parametrize(
    ("shape", "value", "path", "problem"),
    [
        ("u32", True, "x", "needs a whole number (u32), not true or false"),
        ("u32", 1.0, "x", "no decimal point"),
        *[("u32", text, "x", "digits alone") for text in ("", "1_0", " 1", "1\n", "1e3", "٣", "0x1")],
        ("timepoint", {"duration": 1}, "x", "needs a whole number (Timepoint), not an object"),
        ("bool", 1, "x", "needs true or false, not a number"),
        ("void", 0, "x", "needs null"),
        ("string", True, "x", "needs text, not true or false"),
        ("string", "\ud800", "x", "surrogate"),
        ("string", f"key: {SEED}", "x", "holds a secret key"),
        ("symbol", "a-b", "x", "a-z, A-Z, 0-9 and _"),
        ("symbol", "a" * 33, "x", "at most 32"),
        *[("bytes", text, "x", "two for each byte") for text in ("abc", "0x00", "00  ff")],
        ("bytes", [0, 256], "x[1]", "0 to 255"),
        ("bytes", [True], "x[0]", "0 to 255"),
        (("bytes_n", 4), "00", "x", "exactly 4 bytes, not 1"),
        ("address", CONTRACT[:-1] + "A", "x", "checksum"),
        ("address", CONTRACT[:-1], "x", "has 55 characters"),
        ("address", MUXED, "x", "takes no muxed address"),
        ("address", SEED, "x", "holds a secret key"),
        ("muxed_address", POOL, "x", "starts with G, C, M or W"),
        ("error", {"error": {"storage": "nope"}}, "x", "needs an error such as"),
        ("Fault", 4, "x", "3 (TooEarly)"),
        (("result", "u32", "Fault"), {"error": {"contract": 4}}, "x", "3 (TooEarly)"),
        (("result", "u32", "Fault"), -1, "x", "range of u32"),
        ("Band", True, "x", "1 (Day), 5 (Night)"),
        (("vec", "u32"), "[1]", "x", "needs an array (Vec<u32>), not text"),
        (("tuple", "u32", "u32"), [1], "x", "array of 2 values, not 1"),
        (("vec", "Plan"), ["Off", {"Flat": {"price": 1}}], "x[1].Flat.band", "(Band) is missing"),
        ("Rate", {"price": 1, "band": 1, "tax": 1}, "x.tax", "is unknown; the fields are price, band"),
        ("Plan", "On", "x", 'one of {"Flat": …}, {"Split": …}, "Off"'),
        ("Plan", {"Off": [], "Flat": 1}, "x", "needs one of"),
        ("Plan", "Flat", "x", "needs the content of its case"),
        ("Plan", {"Off": [1]}, "x.Off", "array of 0 values, not 1"),
        (("map", "u32", "u32"), {"a": 1}, "x[a]", "whole number"),
        (("map", "u32", "u32"), {"1": 1, "01": 2}, "x[01]", "repeats a key"),
        (("map", "Report", "u32"), {'{"error":1,"error":2}': 1}, 'x[{"error":1,"error":2}]', "error twice"),
        ("val", 1, "x", 'such as {"u32": 1}'),
        ("val", vec(u32(1.5)), "x[0]", "no decimal point"),
        ("val", {"vec": None}, "x", "needs an array"),
        ("val", {"map": [[1, 2]]}, "x[0]", '"key" and "val"'),
        ("val", pairs((u32(1), None), (u32("1"), None)), "x[1]", "repeats a key"),
        ("val", {"string": r"\q"}, "x", "unknown escape"),
        ("Absent", 1, "x", "spec does not define"),
    ],
)
def test_a_refusal_names_the_path_and_the_cause(echo, shape, value, path, problem):
    with pytest.raises(Refused) as refusal:
        encode(echo(shape), value)
    assert refusal.value.field == f"args.{path}"
    assert str(refusal.value).startswith(f"The argument “{path}” ")
    assert problem in str(refusal.value)


@pytest.mark.parametrize("secret", [SEED, SEED.lower(), SEED[:-3], f"x{SEED}", "." * 60 + SEED])
def test_no_refusal_repeats_a_secret(echo, secret):
    attempts = [(echo("u32"), secret, {}), (echo("u32"), "echo", {secret: 1})]
    for shape in ("u32", "address", "symbol", "val", "Plan", "Rate", "Band", ("map", "address", "u32")):
        attempts += [(echo(shape), "echo", {"x": value}) for value in (secret, {secret: secret})]
    for spec, function, args in attempts:
        with pytest.raises(Refused) as refusal:
            spec.encode_args(function, args)
        assert SEED[1:12] not in f"{refusal.value} {refusal.value.field}".upper()


def test_an_address_in_a_path_is_not_taken_for_a_secret(echo):
    address = StrKey.encode_contract(bytes([9] * 32))
    assert "S" in address[:20]
    with pytest.raises(Refused, match=address):
        encode(echo(("map", "address", "u32")), {address: None})


@pytest.mark.parametrize(
    ("shape", "value", "wrap"),
    [("Chain", None, lambda inner: {"next": inner}), ("val", "void", vec)],
)
def test_depth_is_bounded(echo, shape, value, wrap):
    spec = echo(shape)
    for _ in range(30):
        value = wrap(value)
    assert spec.decode_result("echo", encode(spec, value)) == value
    for _ in range(5000):
        value = wrap(value)
    with pytest.raises(Refused, match="more than 64 levels deep"):
        encode(spec, value)


@pytest.mark.parametrize(
    ("shape", "result", "expected"),
    [
        ("u32", sym("a"), "a"),
        ("Rate", pairs((sym("other"), u32(1))), {"other": 1}),
        ("Plan", vec(sym("New"), u32(1)), ["New", 1]),
        ("Plan", vec(), []),
        ("Span", vec(u32(1)), [1]),
        ("Absent", u32(1), 1),
    ],
)
def test_a_result_that_breaks_the_spec_comes_back_untyped(echo, shape, result, expected):
    assert echo(shape).decode_result("echo", xdr.SCVal.from_json_dict(result)) == expected
    assert echo(shape).decode_result("removed", xdr.SCVal.from_json_dict(result)) == expected


INSTANCE = {"contract_instance": {"executable": "stellar_asset", "storage": None}}
UNTYPED = [
    ({"bool": False}, False),
    ("void", None),
    *[({tag: 1}, 1) for tag in ("u32", "i32")],
    *[({tag: 1}, 1) for tag in ("u64", "i64", "timepoint", "duration")],
    *[({tag: 2**100}, 2**100) for tag in ("u128", "i128", "u256", "i256")],
    ({"bytes": "00ff"}, "00ff"),
    ({"string": r"\xc3\xa9\xff"}, r"é\xff"),
    (sym(r"\xff"), r"\xff"),
    ({"address": POOL}, POOL),
    (vec(u32(1), vec()), [1, []]),
    (pairs((u32(1), "void"), (vec(sym("a")), u32(2))), {"1": None, '["a"]': 2}),
    (pairs((u32(1), u32(2)), (sym("1"), u32(3))), [[1, 2], ["1", 3]]),
    *[(same, same) for same in (TOO_EARLY, INSTANCE, "ledger_key_contract_instance")],
    *[(same, same) for same in ({"ledger_key_nonce": {"nonce": "1"}}, {"executable_tag": "v2"})],
]


def test_every_arm_decodes_without_a_spec():
    values = [xdr.SCVal.from_json_dict(tagged) for tagged, _ in UNTYPED]
    assert {value.type for value in values} == set(xdr.SCValType)
    assert [(decode_tagged(value), decode_untyped(value)) for value in values] == UNTYPED


def test_a_muxed_contract_address_goes_both_ways(echo):
    value = scval.to_address(MUXED_CONTRACT)
    for shape, spelled in [("muxed_address", MUXED_CONTRACT), ("val", {"address": MUXED_CONTRACT})]:
        assert encode(echo(shape), spelled) == value
        assert echo(shape).decode_result("echo", value) == spelled


@pytest.mark.parametrize("tag", ["vec", "map"])
def test_an_absent_container_decodes(tag):
    value = xdr.SCVal(xdr.SCValType[f"SCV_{tag.upper()}"])
    assert (decode_tagged(value), decode_untyped(value)) == ({tag: None}, None)
