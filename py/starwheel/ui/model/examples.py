"""The jobs behind "Load examples". They call the sandbox's meter contract, and pay in its usd."""

from starwheel.model.definition import Definition
from starwheel.model.example_payees import EXAMPLE_PAYEES
from starwheel.model.fields import Fields, read_definition

APP = "examples"

_STAFF = (
    ("Amara Okafor", "1250.5"),
    ("Ben Carter", "980"),
    ("Chen Wei", "1420.75"),
    ("Dalia Haddad", "1100"),
    ("Emil Novak", "640.25"),
)


def examples(now: int, zone: str) -> list[Definition]:
    soon = now - now % 1_000 + 2_000
    snapshot = {"function": "snapshot", "args": {"meter": "m1", "at": "{{at}}"}}
    jobs: list[Fields] = [
        # Each snapshot rents an entry for 120 days. An hour of them takes a third of the daily budget.
        {"name": "Meter snapshot", "schedule": "every 10s", "start": soon, "max_runs": 360, **snapshot},
        {
            "name": "Nightly snapshot",
            "schedule": "0 2 * * *",
            "function": "snapshot",
            "args": {"meter": "nightly", "at": "{{at}}"},
        },
        {
            "name": "Weekly tariff change",
            "schedule": "0 9 * * MON",
            "function": "recalculate_tariff",
            "args": {"rate": 42, "opens_at": "{{at}}"},
        },
        {
            "name": "Keep the meter alive",
            "schedule": "every 1 day",
            "start": soon + 1_000,
            "kind": "keep_alive",
        },
        {
            "name": "Monthly payroll",
            "schedule": "0 10 LW * *",
            "kind": "payout",
            "contract": "usd",
            "payees": [
                {"to": to, "amount": amount, "name": name, "reference": f"S-{number:03}"}
                for number, (to, (name, amount)) in enumerate(zip(EXAMPLE_PAYEES, _STAFF, strict=True), 1)
            ],
        },
    ]
    return [read_definition({"app": APP, "contract": "meter", "timezone": zone, **job}) for job in jobs]
