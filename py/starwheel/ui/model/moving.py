"""What the operator must know before the jobs move to a service, and what that service will need."""

import json
import re
from collections.abc import Iterator

from starwheel.model.amount import xlm
from starwheel.model.job import JobRecord
from starwheel.model.settings import Key
from starwheel.model.state import State
from starwheel.ui.model.words import named


def hindrances(state: State) -> Iterator[str]:
    jobs = _unfinished(state)
    for name, key in state.settings.keys.items():
        if key.scope == "test" and (own := [job for job in jobs if job.definition.payer.key == name]):
            yield (
                f"The secret of the test key “{name}” cannot leave this browser, so {named(own)} would wait "
                "in the service. Use Move jobs, in Settings, to have another key sign."
            )
    if on_sandbox := [job for job in jobs if _calls(job) and job.definition.payer.network == "sandbox"]:
        yield (
            f"The service has a sandbox of its own, where {named(on_sandbox)} will go on. "
            "Contracts and balances from this one do not travel."
        )
    if unstored := [job for job in state.listed() if job.page_only and not job.ended]:
        yield f"Code that cannot be stored stays behind: that of {named(unstored)}."


def configuration_for(state: State) -> str:
    """The networks and keys that the jobs name, as TOML. A handover brings no URL and no secret."""
    settings = state.settings
    payers = {job.definition.payer for job in _unfinished(state)}
    tables = [
        f'[networks.{_key(name)}]\nurl = "https://…"\npassphrase = {_text(passphrase)}'
        for name, passphrase in settings.networks.items()
        if name != "sandbox" and name in {payer.network for payer in payers}
    ]
    tables += [
        f"[keys.{_key(name)}]\n# The secret of {key.address}\n"
        f"secret_file = {_text(f'{name}.secret')}\ndaily_budget_xlm = {xlm(key.daily_budget)}{_caps(key)}"
        for name, key in settings.keys.items()
        if key.scope == "any" and name in {payer.key for payer in payers}
    ]
    return "\n\n".join([*tables, "[alerts]\n# Your webhook and heartbeat URLs go here."])


def _caps(key: Key) -> str:
    return "".join(
        f"\ndaily_caps.{_key(network)}.{contract} = {amount}"
        for network, caps in key.daily_caps.items()
        for contract, amount in caps.items()
    )


def commands_for(state: State, file: str) -> str:
    options = ["--config starwheel.toml"]
    if not all(map(_calls, _unfinished(state))):
        options.append("--handlers handlers.py")
    return f"starwheel restore {file}\n{' '.join(['starwheel run', *options])}"


def _unfinished(state: State) -> list[JobRecord]:
    return [job for job in state.listed() if not job.page_only and (not job.ended or job.state == "failed")]


def _calls(job: JobRecord) -> bool:
    return job.definition.action.always_calls


def _key(name: str) -> str:
    return name if re.fullmatch("[A-Za-z0-9_-]+", name) else _text(name)


def _text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
