"""Events by name and field, and the parts of a result."""

import pytest
from stellar_sdk import Keypair, MuxedAccount, StrKey, scval, xdr

from starwheel.errors import Refused
from starwheel.model.events import EventFilter
from starwheel.model.reasons import Keeping
from starwheel.soroban.spec import ContractSpec

A, B = (Keypair.from_raw_ed25519_seed(bytes([n]) * 32).public_key for n in (1, 2))
POOL = StrKey.encode_liquidity_pool(bytes(32))
ASSET = ContractSpec.stellar_asset()
symbol, string, address, u32 = scval.to_symbol, scval.to_string, scval.to_address, scval.to_uint32
FIVE = scval.to_int128(5)
TRANSFER = [symbol("transfer"), address(A), address(B)]


def keyed(**values):
    return scval.to_struct(values)


def declared(entries, name, prefix, topics, data, format="SINGLE_VALUE"):
    params = [
        xdr.SCSpecEventParamV0(b"", key.encode(), entries.type(shape), xdr.SCSpecEventParamLocationV0(place))
        for place, fields in ((1, topics), (0, data))
        for key, shape in fields.items()
    ]
    format = xdr.SCSpecEventDataFormat[f"SC_SPEC_EVENT_DATA_FORMAT_{format}"]
    body = xdr.SCSpecEventV0(
        b"Doc.", b"", name.encode(), [xdr.SCSymbol(p.encode()) for p in prefix], params, format
    )
    return xdr.SCSpecEntry(xdr.SCSpecEntryKind.SC_SPEC_ENTRY_EVENT_V0, event_v0=body)


@pytest.fixture(scope="module")
def vault(entries):
    parties = {"from": "address", "to": "address"}
    return ContractSpec(
        [
            entries.enum("Band", Day=1, Night=5),
            declared(
                entries,
                "Transfer",
                ["transfer"],
                parties,
                {"amount": "i128", "to_muxed_id": ("option", "u64")},
                "MAP",
            ),
            declared(entries, "TransferWithAmountOnly", ["transfer"], parties, {"amount": "i128"}),
            declared(
                entries,
                "DepositEvent",
                ["vault", "deposit"],
                {"who": "address"},
                {"shares": "u32", "band": "Band"},
                "VEC",
            ),
            declared(entries, "RateSet", ["vault", "rate"], {}, {"rate": "u32"}, "MAP"),
            declared(entries, "Paused", ["paused"], {}, {}),
            declared(entries, "Bare", [], {"n": "u32"}, {"ok": "bool"}),
        ]
    )


@pytest.fixture(scope="module")
def old_token(entries):
    return ContractSpec([entries.function(name, {}) for name in ("transfer", "balance", "decimals")])


def listing(spec):
    return {event["name"]: [each["name"] for each in event["fields"]] for event in spec.describe()["events"]}


def test_events_are_listed_as_a_user_would_name_them(vault):
    assert listing(vault) == {
        "transfer": ["from", "to", "amount", "to_muxed_id"],
        "deposit": ["who", "shares", "band"],
        "rate_set": ["rate"],
        "paused": [],
        "bare": ["n", "ok"],
    }
    band = vault.describe()["events"][1]["fields"][2]
    assert (band["type"], band["widget"], len(band["choices"])) == ("Band", "choice", 2)


def test_an_asset_and_a_token_have_their_standards_events(old_token):
    usual = ["transfer", "mint", "burn", "clawback", "approve"]
    assert list(listing(ASSET)) == [*usual, "set_authorized", "set_admin"]
    assert listing(ASSET)["transfer"] == ["from", "to", "asset", "amount", "to_muxed_id"]
    assert list(listing(old_token)) == usual
    assert [spec.describe()["declares_events"] for spec in (ASSET, old_token)] == [True, False]


@pytest.mark.parametrize(
    ("data", "muxed_id"),
    [
        (FIVE, None),
        (keyed(amount=FIVE), None),
        (keyed(amount=FIVE, to_muxed_id=scval.to_uint64(7)), 7),
        (keyed(amount=FIVE, to_muxed_id=string("rent")), "rent"),
        (keyed(amount=FIVE, to_muxed_id=scval.to_bytes(b"\xff")), "ff"),
    ],
)
def test_every_form_of_a_transfer_gives_the_same_amount(vault, old_token, data, muxed_id):
    expected = {"from": A, "to": B, "amount": 5, "to_muxed_id": muxed_id}
    with_asset = [*TRANSFER, string("native")]
    assert ASSET.decode_event(with_asset, data) == ("transfer", expected | {"asset": "native"})
    for spec, topics in ((vault, TRANSFER), (old_token, TRANSFER), (old_token, with_asset)):
        name, fields = spec.decode_event(topics, data)
        assert name == "transfer" and fields.items() >= expected.items()


def test_an_old_tokens_mint_does_not_take_the_admin_for_the_recipient(old_token):
    _, fields = old_token.decode_event([symbol("mint"), address(A), address(B)], FIVE)
    assert (fields["admin"], fields["to"]) == (A, B)


@pytest.mark.parametrize(
    ("topics", "data", "expected"),
    [
        (
            [string("vault"), symbol("deposit"), address(A)],
            scval.to_vec([u32(3), u32(5)]),
            ("deposit", {"who": A, "shares": 3, "band": 5}),
        ),
        (
            [symbol("vault"), symbol("rate")],
            keyed(rate=u32(3), more=u32(4)),
            ("rate_set", {"rate": 3, "more": 4}),
        ),
        ([symbol("paused")], scval.to_void(), ("paused", {})),
        ([u32(1)], scval.to_bool(True), ("bare", {"n": 1, "ok": True})),
        # These do not fit.
        ([symbol("vault"), symbol("deposit"), address(A)], u32(3), ("deposit", {"who": A, "data": 3})),
        ([symbol("vault"), symbol("deposit"), u32(1)], u32(3), ("deposit", {"topic3": 1, "data": 3})),
        ([symbol("undeclared"), u32(1)], u32(3), ("undeclared", {"topic2": 1, "data": 3})),
        ([string("only text")], u32(3), ("only text", {"data": 3})),
        ([], u32(3), ("", {"data": 3})),
        (
            [string("Pair"), symbol("swap")],
            keyed(to=address(A)),
            ("swap", {"topic1": "Pair", "data": {"to": A}, "to": A}),
        ),
    ],
)
def test_an_event_is_named_by_its_spec_as_far_as_it_fits(vault, topics, data, expected):
    assert vault.decode_event(topics, data) == expected


def verdict(spec, event, where, fields=()):
    try:
        spec.check_events(EventFilter("", event, where, {"me": A}), fields)
    except Refused as refusal:
        return refusal.cause.code, refusal.field, str(refusal)
    return None


@pytest.mark.parametrize(
    ("event", "where", "fields", "code", "field", "words"),
    [
        ("Transfer", {}, [], Keeping.NO_SUCH_EVENT, "on", "It has: transfer, deposit"),
        ("transfer", {"too": A}, [], Keeping.NO_SUCH_FIELD, "on", "It has: from, to, amount"),
        ("transfer", {}, ["amuont"], Keeping.NO_SUCH_FIELD, "args", "amuont"),
        ("transfer", {"to": "you"}, [], Keeping.NEVER_MATCHES, "on", "none has that name"),
        (
            "transfer",
            {"to": MuxedAccount(A, 1).account_muxed},
            [],
            Keeping.NEVER_MATCHES,
            "on",
            "to_muxed_id",
        ),
        ("transfer", {"amount": "1.5"}, [], Keeping.NEVER_MATCHES, "on", "whole number"),
        ("deposit", {"band": "Night"}, [], Keeping.NEVER_MATCHES, "on", "Write it as 5."),
    ],
)
def test_a_filter_that_could_never_match_is_refused(vault, event, where, fields, code, field, words):
    found = verdict(vault, event, where, fields)
    assert found[:2] == (code, field) and words in found[2]


def test_a_filter_that_could_match_is_not(vault, old_token):
    where = {"to": "me", "from": POOL, "amount": "5", "to_muxed_id": "rent"}
    assert verdict(ASSET, "transfer", where, ["amount", "id", "ledger", "hash"]) is None
    assert verdict(vault, "deposit", {"band": 5}) is None
    assert verdict(old_token, "swap", {"anything": 1}, ["else"]) is None
    assert verdict(old_token, "transfer", {"topic3": A}, ["amount"]) is None
    assert verdict(old_token, "transfer", {"too": A})[0] is Keeping.NO_SUCH_FIELD


@pytest.mark.parametrize(
    ("shape", "parts"),
    [
        ("bool", [("", "bool", "bool")]),
        (
            ("tuple", "u32", "Span"),
            [("0", "u32", "integer"), ("1.0", "u32", "integer"), ("1.1", "bool", "bool")],
        ),
        (("result", ("option", "Rate"), "Fault"), [("price", "i128", "integer"), ("band", "Band", "choice")]),
        (("vec", "u32"), [("", "Vec<u32>", "json")]),
        ("void", []),
        ("Endless", []),
    ],
)
def test_the_parts_of_a_result_are_its_leaves(echo, shape, parts):
    found = echo(shape).describe()["functions"][0]["parts"]
    assert [(each["path"], each["type"], each["widget"]) for each in found] == parts


@pytest.mark.parametrize(("leaf", "count"), [("u32", 64), ("void", 0)])
def test_the_parts_of_a_huge_result_are_bounded(entries, leaf, count):
    inner = ["T1", "T2", "T3", leaf]
    types = [entries.struct(f"T{n}", {f"f{i}": inner[n] for i in range(200)}) for n in range(4)]
    spec = ContractSpec([*types, entries.function("f", {}, "T0")])
    assert len(spec.describe()["functions"][0]["parts"]) == count
