"""The configuration file: what it gives, how it names a mistake, and how the stored settings follow it."""

from dataclasses import replace

import pytest

from starwheel import Refused, strkeys
from starwheel.api.queries import GetHealth, ListAudit
from starwheel.model.call import Endpoint
from starwheel.model.declaration import Declaration, DeclaredKey
from starwheel.model.reasons import Why
from starwheel.model.settings import DEFAULT_DAILY_BUDGET, MAINNET
from starwheel.service.config import read_config
from starwheel.service.keys import address_of
from support.service_world import ServiceWorld
from support.world import HOUR, METER, MINUTE, OPERATOR, START, virtual

SEED = bytes(range(32))
SECRET, ADDRESS = strkeys.encode("S", SEED), address_of(SEED)
WHOLE = f"""
[networks.local]
url_env = "RPC"
fallback_url = "http://localhost:8000/?key=hush"
passphrase = "Local ; 2027"

[networks.local.aliases]
meter = "{METER}"

[networks.mainnet]
url_file = "mainnet.url"

[networks.sandbox.aliases]
mine = "{METER}"

[keys.payer]
secret_file = "payer.key"
daily_budget_xlm = 0.1

[alerts]
webhook_url = "https://hooks.invalid/hush"

[alerts.apprise.ops]
url = "json://127.0.0.1/hush"
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("RPC", "https://rpc.invalid/hush")
    monkeypatch.setenv("SEED", SECRET)
    (tmp_path / "mainnet.url").write_text("https://main.invalid/hush\n")
    (tmp_path / "payer.key").write_text(f"{SECRET}\r\n")
    (tmp_path / "payer.key").chmod(0o600)

    def read(text):
        (tmp_path / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_config(tmp_path / "config.toml")

    return read


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("0.1\n", "9" * 5_000, "far too large"),
        ("0.1\n", "0x" + "f" * 5_000, "far too large"),
        ("0.1\n", "1e" + "9" * 30, "far too large"),
        ("payer.key", "~nobody-at-all", "secret_file: Cannot read"),
        ("payer.key", "k" * 5_000, "secret_file: Cannot read"),
        ("mainnet.url", r"a\u0000", "url_file: .* null character"),
    ],
    ids=lambda value: value[:12],
)
def test_a_number_or_a_path_that_python_cannot_take_is_refused(read, old, new, cause):
    with pytest.raises(Refused, match=cause):
        read(WHOLE.replace(old, new))


def test_the_leader_gets_everything_but_the_secrets(read):
    config = read(WHOLE)
    declared = config.declaration
    assert declared.networks == {
        "local": Endpoint("local", "networks.local.url", "Local ; 2027", "networks.local.fallback_url"),
        "mainnet": Endpoint("mainnet", "networks.mainnet.url", MAINNET),
    }
    assert declared.aliases == {"local": {"meter": METER}, "mainnet": {}, "sandbox": {"mine": METER}}
    assert (declared.keys, config.seeds) == ({"payer": DeclaredKey(ADDRESS, 1_000_000)}, [SEED])
    assert config.urls["networks.mainnet.url"] == "https://main.invalid/hush"
    assert config.urls[declared.webhook] == "https://hooks.invalid/hush"
    assert "hush" not in repr(declared) + repr(config) and SECRET not in repr(declared) + repr(config)


@pytest.mark.parametrize("key", ["url", "fallback_url"])
def test_plain_http_reaches_another_machine_only_for_a_test_network(read, key):
    urls = {"url": "https://rpc.invalid", key: "http://rpc.invalid/hush"}
    lines = "".join(f"{name} = '{url}'\n" for name, url in urls.items())
    for table in (
        "[networks.mainnet]",
        f"[networks.testnet]\npassphrase = '{MAINNET}'",
        "[networks.own]\npassphrase = 'p'",
    ):
        with pytest.raises(Refused, match=rf"\.{key}: The URL must start with https://") as refusal:
            read(f"{table}\n{lines}")
        assert "hush" not in str(refusal.value)
    read(f"[networks.testnet]\n{lines}")
    read(f"[networks.own]\npassphrase = 'Standalone Network ; February 2017'\n{lines}")


def test_a_file_saved_on_windows_reads_the_same(read):
    assert read(WHOLE.replace("\n", "\r\n").encode("utf-8-sig")) == read(WHOLE)


def test_a_secret_can_come_from_the_environment(read):
    keys = read('keys.payer.secret_env = "SEED"').declaration.keys
    assert keys == {"payer": DeclaredKey(ADDRESS, DEFAULT_DAILY_BUDGET)}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[network.local]", "network: There is no such key. Did you mean networks?"),
        ("networks = 3", "networks: It must be a table"),
        ("[[networks]]", "networks: It must be a table"),
        ("[networks.local]\npassphrase = 'p'", "networks.local: It needs url, url_file or url_env."),
        ("[networks.local]\nurl = 'https://hush'", "networks.local.passphrase: It is missing"),
        ("[networks.mainnet]\nurl = 'hush.example'", "networks.mainnet.url: It is not an http"),
        ("[networks.mainnet]\nurl = 'https://hush:port'", "networks.mainnet.url: It is not an http"),
        ("[networks.mainnet]\nurl = 5", "networks.mainnet.url: It must be text"),
        ("[networks.mainnet]\nurl = 'https://hush'\nurl_env = 'RPC'", "only one of url and url_env"),
        (
            "[networks.mainnet]\nurl_env = 'UNSET'",
            "networks.mainnet.url_env: The environment has no variable",
        ),
        ("[networks.mainnet]\nurl_env = 'https://hush'", "networks.mainnet.url_env: "),
        ("[networks.mainnet]\nurl_file = 'https://hush'", "networks.mainnet.url_file: "),
        ("[networks.sandbox]\nurl = 'https://hush'", "networks.sandbox: The service sets the sandbox up"),
        ("[networks.testnet.aliases]\nmeter = 'CABC'", "networks.testnet.aliases.meter: A contract id is"),
        ("[networks.'a/b']", "networks.a/b: A name is"),
        ("[keys.payer]", "keys.payer: It needs secret_file or secret_env."),
        (f"[keys.payer]\nsecret = '{SECRET}'", "keys.payer.secret: Keep it out of this file"),
        (f"[keys.payer]\nsecret_env = '{SECRET}'", "keys.payer.secret_env: "),
        (f"[keys.payer]\nsecret_file = '{SECRET}'", "keys.payer.secret_file: "),
        ("[keys.payer]\nsecret_env = 'RPC'", "keys.payer.secret_env: It holds no secret key"),
        ("[keys.payer]\nsecret_file = 'gone'", "keys.payer.secret_file: Cannot read"),
        (
            "[keys.a]\nsecret_env = 'SEED'\n[keys.b]\nsecret_env = 'SEED'",
            "keys.b: It has the secret of keys.a",
        ),
        (
            "[keys.payer]\nsecret_env = 'SEED'\ndaily_budget = 5",
            "keys.payer.daily_budget: There is no such key",
        ),
        ("[keys.payer]\nsecret_env = 'SEED'\ndaily_budget_xlm = -5", "keys.payer.daily_budget_xlm: Give an"),
        (
            "[keys.payer]\nsecret_env = 'SEED'\ndaily_budget_xlm = true",
            "keys.payer.daily_budget_xlm: Give an",
        ),
        (
            "[keys.payer]\nsecret_env = 'SEED'\ndaily_caps.usd = 5",
            "keys.payer.daily_caps.usd: Caps go by network",
        ),
        ("[keys.payer]\nsecret_env = 'SEED'\ndaily_caps.a.usd = -5", "keys.payer.daily_caps.a.usd: "),
        ("[alerts.apprise.ops]\nurl = 'hush://x'", "alerts.apprise.ops.url: Apprise cannot read"),
        ("[keys", "This is not TOML"),
        ("# é".encode("utf-16"), "is not UTF-8"),
        (b"#" * 1_000_001, "larger than 1 MB"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_named_with_its_key_and_quotes_no_secret(read, text, named):
    with pytest.raises(Refused) as refusal:
        read(text)
    message = str(refusal.value)
    assert named in message and "config.toml" in message
    assert "hush" not in message and SECRET not in message


@pytest.mark.parametrize("mode", [0o644, 0o640, 0o604])
def test_a_key_file_that_others_can_read_is_refused(read, tmp_path, mode):
    (tmp_path / "payer.key").chmod(mode)
    with pytest.raises(Refused, match=r"keys\.payer\.secret_file: Others can read .* chmod 600"):
        read(WHOLE)


LOCAL = Endpoint("local", "networks.local.url", "Local")
DECLARED = Declaration(
    "/etc/config.toml", {"local": LOCAL}, {"local": {"meter": METER}}, {"payer": DeclaredKey(ADDRESS, 5)}
)


async def configured(world, declaration):
    await world.run(1)
    world.declaration = declaration
    await world.load(unlocked=[key.address for key in declaration.keys.values()])
    return world


@virtual
async def test_what_leaves_the_file_leaves_the_settings_and_both_are_audited():
    world = await configured(ServiceWorld(), DECLARED)
    await configured(world, DECLARED)
    await configured(world, Declaration("/etc/config.toml"))
    settings = world.page.state.settings
    assert ([*settings.keys], [*settings.passphrases], [*settings.aliases]) == (
        ["operator"],
        *[["sandbox"]] * 2,
    )
    assert [entry.did.code.name for entry in reversed(await world.send(ListAudit()))] == [
        *("SET_NETWORK", "SET_ALIAS", "ADDED_KEY", "SET_BUDGET"),
        *("REMOVED_NETWORK", "REMOVED_ALIAS", "REMOVED_KEY"),
    ]


@pytest.mark.parametrize(("gone", "why"), [("keys", Why.KEY_UNDECLARED), ("networks", Why.NO_URL)])
@virtual
async def test_a_job_whose_key_or_network_is_left_out_waits_and_loses_nothing(gone, why):
    world = await configured(ServiceWorld(), DECLARED)
    await world.create("every 1h", network="local", owner="payer", missed="all")
    await configured(world, replace(DECLARED, **{gone: {}}))
    await world.run(150 * MINUTE)
    assert ((await world.send(GetHealth())).code, world.sent) == (why, [])
    await configured(world, DECLARED)
    await world.run(MINUTE)
    assert [order.id.run.occasion.at for order in world.sent] == [START + HOUR, START + 2 * HOUR]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (
            {"networks": {"local": replace(LOCAL, passphrase=MAINNET)}},
            "networks.local.passphrase: It has been",
        ),
        ({"networks": {"testnet": Endpoint("testnet", "u", MAINNET)}}, "networks.testnet.passphrase"),
        ({"keys": {"payer": DeclaredKey(OPERATOR, 5)}}, "keys.payer: This is not the secret of .* channel"),
    ],
)
@virtual
async def test_a_name_is_not_given_to_another_network_or_to_another_key_that_is_in_use(change, named):
    world = await configured(ServiceWorld(), DECLARED)
    await world.command("set_channels", payer={"key": "payer", "network": "local"}, count=2)
    with pytest.raises(Refused, match=named):
        await configured(world, replace(DECLARED, **change))


@pytest.mark.parametrize(
    ("name", "params", "key"),
    [
        ("set_network", {"name": "x", "url": "https://x.invalid", "passphrase": "p"}, "networks.x"),
        ("remove_network", {"name": "local"}, "networks.local"),
        (
            "set_alias",
            {"network": "local", "alias": "meter", "contract": METER},
            "networks.local.aliases.meter",
        ),
        ("remove_alias", {"network": "local", "alias": "meter"}, "networks.local.aliases.meter"),
        ("register_key", {"key": "x", "address": OPERATOR, "scope": "any"}, "keys.x"),
        ("unregister_key", {"key": "payer"}, "keys.payer"),
        ("set_budget", {"key": "payer", "stroops": 1}, "keys.payer"),
        (
            "set_cap",
            {"payer": {"key": "payer", "network": "local"}, "token": "meter", "amount": None},
            "keys.payer",
        ),
        ("set_alerts", {"heartbeat_url": "", "webhook_url": ""}, "alerts"),
        ("probe", {"url": "https://x.invalid"}, "networks"),
    ],
)
@virtual
async def test_a_declared_setting_says_where_to_change_it(name, params, key):
    world = await configured(ServiceWorld(), DECLARED)
    with pytest.raises(Refused, match=f"set by {key} in /etc/config.toml"):
        await world.command(name, **params)


@virtual
async def test_an_alias_that_was_added_by_hand_outlasts_a_start():
    world = await configured(ServiceWorld(), DECLARED)
    await world.command("set_alias", network="local", alias="mine", contract=METER)
    await configured(world, DECLARED)
    assert world.page.state.settings.aliases["local"].keys() == {"meter", "mine"}


@virtual
async def test_declared_caps_are_kept_by_contract_and_a_name_that_stands_for_none_is_refused():
    def capped(caps):
        return replace(DECLARED, keys={"payer": replace(DECLARED.keys["payer"], daily_caps=caps)})

    world = await configured(ServiceWorld(), capped({"local": {"meter": "5"}}))
    assert world.page.state.settings.keys["payer"].daily_caps == {"local": {METER: "5"}}
    assert (await world.send(ListAudit()))[0].did.code.name == "SET_CAP"
    await configured(world, DECLARED)
    assert world.page.state.settings.keys["payer"].daily_caps == {}
    assert (await world.send(ListAudit()))[0].did.code.name == "REMOVED_CAP"
    for caps in ({"local": {"metre": "5"}}, {"locl": {METER: "5"}}, {"local": {METER: "5", "meter": "6"}}):
        with pytest.raises(Refused, match=r"keys\.payer\.daily_caps\.loc"):
            await configured(world, capped(caps))
