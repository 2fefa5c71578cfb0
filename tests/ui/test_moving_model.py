"""What Move to a service warns of, and what it says the service will need."""

import tomllib

from starwheel.model.settings import MAINNET, Key
from starwheel.ui.model import moving
from support.builders import definition, job, state_of

CAPS = {"mainnet": {"CA": "2.5"}}
KEYS = {
    "pay roll": Key("GA", "any", 15_000_000, daily_caps=CAPS),
    "idle": Key("GB", "any"),
    "try": Key("GC", "test"),
}


def on(id_, owner, network, **fields):
    return job(id_, definition(f"job {id_}", owner=owner, network=network), **fields)


def test_the_configuration_has_what_unfinished_jobs_name_and_nothing_else():
    jobs = on(1, "pay roll", "mainnet"), on(2, "idle", "testnet", state="done"), on(3, "try", 'a "b"')
    state = state_of(*jobs, keys=KEYS, passphrases={'a "b"': "One\\two"})
    assert tomllib.loads(moving.configuration_for(state)) == {
        "networks": {
            "mainnet": {"url": "https://…", "passphrase": MAINNET},
            'a "b"': {"url": "https://…", "passphrase": "One\\two"},
        },
        "keys": {
            "pay roll": {
                "secret_file": "pay roll.secret",
                "daily_budget_xlm": 1.5,
                "daily_caps": {"mainnet": {"CA": 2.5}},
            }
        },
        "alerts": {},
    }
    assert moving.commands_for(state, "f") == "starwheel restore f\nstarwheel run --config starwheel.toml"


def test_what_cannot_move_is_said_first():
    jobs = on(1, "try", "testnet"), on(2, "idle", "sandbox"), on(3, "idle", "testnet", page_only=True)
    test_key, sandbox, code = moving.hindrances(state_of(*jobs, keys=KEYS))
    assert "“job 1” would wait" in test_key and "“job 2” will go on" in sandbox and "“job 3”" in code
    assert not list(moving.hindrances(state_of(on(1, "idle", "mainnet"), keys=KEYS)))
