"""Seeded properties over random types. Values are made with the SDK alone, in its order of map keys."""

import json
from random import Random
from types import SimpleNamespace

import pytest
from stellar_sdk import scval, xdr
from stellar_sdk.address import Address

from starwheel.errors import Refused

TEXTS = [b"", b"null", b"1", b'"a"', b"[", b'{"a":1,"a":2}', b"\\x41", b"\xff\0", "é⚡".encode()]


def integer(pack, bits, signed):
    low = -(2 ** (bits - 1)) if signed else 0
    return lambda rng: pack(rng.choice([0, low, low + 2**bits - 1, low + rng.getrandbits(bits)]))


def address(rng):
    return rng.choice([Address.from_raw_account, Address.from_raw_contract])(rng.randbytes(32))


def tree(rng):
    if rng.random() < 0.6:
        return scval.to_enum("Leaf", None)
    return scval.to_vec([scval.to_symbol("Many"), scval.to_vec([tree(rng) for _ in range(rng.randrange(3))])])


def sdk_map(pairs):
    """`to_map` sorts for us, but wants a dict, and vecs and maps do not hash."""
    distinct = {key.to_xdr(): (key, value) for key, value in pairs}
    return scval.to_map(SimpleNamespace(items=distinct.values))


LEAVES = {
    **{f"u{n}": integer(getattr(scval, f"to_uint{n}"), n, False) for n in (32, 64, 128, 256)},
    **{f"i{n}": integer(getattr(scval, f"to_int{n}"), n, True) for n in (32, 64, 128, 256)},
    "timepoint": integer(scval.to_timepoint, 64, False),
    "duration": integer(scval.to_duration, 64, False),
    "bool": lambda rng: scval.to_bool(rng.random() < 0.5),
    "void": lambda rng: scval.to_void(),
    "error": lambda rng: xdr.SCVal.from_json_dict({"error": {"contract": rng.getrandbits(32)}}),
    "bytes": lambda rng: scval.to_bytes(rng.randbytes(rng.randrange(3))),
    ("bytes_n", 1): lambda rng: scval.to_bytes(rng.randbytes(1)),
    "string": lambda rng: scval.to_string(rng.choice(TEXTS)),
    "symbol": lambda rng: scval.to_symbol(rng.choice(["", "true", "7", "NaN", "a_B"])),
    "address": lambda rng: scval.to_address(address(rng)),
    "muxed_address": lambda rng: scval.to_address(Address.from_raw_muxed_account(rng.randbytes(40))),
    "val": lambda rng: random_value(rng, random_shape(rng, 1)),
    "Band": lambda rng: scval.to_uint32(rng.choice([1, 5])),
    "Fault": lambda rng: xdr.SCVal.from_json_dict({"error": {"contract": 3}}),
    "Rate": lambda rng: scval.to_struct({"price": LEAVES["i128"](rng), "band": LEAVES["Band"](rng)}),
    "Span": lambda rng: random_value(rng, ("tuple", "u32", "bool")),
    "Tree": tree,
}


def random_shape(rng, depth=3):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(list(LEAVES))
    kind, count = rng.choice([("option", 1), ("result", 1), ("vec", 1), ("map", 2), ("map", 2), ("tuple", 2)])
    parts = [random_shape(rng, depth - 1) for _ in range(count)]
    return (kind, *parts, "error") if kind == "result" else (kind, *parts)


def random_value(rng, shape):
    some = range(rng.randrange(4))
    match shape:
        case "option", inner:
            return random_value(rng, inner if some else "void")
        case "result", ok, error:
            return random_value(rng, ok if some else error)
        case "vec", item:
            return scval.to_vec([random_value(rng, item) for _ in some])
        case "map", key, value:
            return sdk_map([(random_value(rng, key), random_value(rng, value)) for _ in some])
        case "tuple", *items:
            return scval.to_vec([random_value(rng, item) for item in items])
    return LEAVES[shape](rng)


WORDS = ["", "0", "-1", "0x", "é", "\ud800", "\\", "[" * 2000, "9" * 5000, "G" * 56, "void", "Leaf", "Many"]
TAGS = ["error", "contract", "storage", "string", "vec", "map", "key", "val", "u32", "timepoint", "band"]
ATOMS = [None, True, 0, 1, -1, 2**32, 2**300, 0.5, float("nan"), float("inf"), *WORDS]


def random_json(rng, depth=3):
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(ATOMS)
    items = [random_json(rng, depth - 1) for _ in range(rng.choice([0, 1, 1, 2]))]
    return items if rng.random() < 0.4 else {rng.choice(WORDS + TAGS * 2): item for item in items}


def damaged(rng, value):
    """Junk at any depth of a good value, which gets further in than junk alone."""
    if isinstance(value, list) and rng.random() < 0.8:
        return [damaged(rng, item) for item in value]
    if isinstance(value, dict) and rng.random() < 0.8:
        return {key: damaged(rng, item) for key, item in value.items()}
    return random_json(rng) if rng.random() < 0.6 else value


@pytest.mark.parametrize("seed", range(4))
def test_any_result_encodes_back_to_itself(echo, seed):
    rng = Random(seed)
    for _ in range(300):
        shape = random_shape(rng)
        value = random_value(rng, shape)
        for spec in (echo(shape), echo("val")):
            spelled = json.loads(json.dumps(spec.decode_result("echo", value)))
            assert spec.encode_args("echo", {"x": spelled})[0].to_xdr() == value.to_xdr(), (shape, spelled)


def test_any_example_encodes(echo):
    rng = Random(0)
    for shape in [*LEAVES, *(random_shape(rng) for _ in range(300))]:
        spec = echo(shape)
        example = spec.describe()["functions"][0]["inputs"][0]["example"]
        assert len(spec.encode_args("echo", {"x": example})) == 1


@pytest.mark.parametrize("seed", range(4))
def test_any_json_gives_values_or_a_refusal(echo, seed):
    rng = Random(seed)
    encoded, refusals = [], []
    for _ in range(200):
        shape = random_shape(rng, 2)
        spec = echo(shape)
        good = spec.decode_result("echo", random_value(rng, shape))
        for _ in range(10):
            try:
                encoded += spec.encode_args("echo", {"x": damaged(rng, good)})
            except Refused as refusal:
                refusals.append(refusal)
    assert min(len(encoded), len(refusals)) > 200
    assert all(xdr.SCVal.from_xdr(value.to_xdr()) == value for value in encoded)
    assert all(
        refusal.field.startswith("args.x") and len(str(refusal).encode()) < 600 for refusal in refusals
    )
