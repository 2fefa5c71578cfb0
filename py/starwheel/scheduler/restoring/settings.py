"""A backup's settings beside those that are here. What is here stays, and what is new is added."""

from copy import deepcopy
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.approvals import named_in
from starwheel.model.arguments import names_in
from starwheel.model.definition import Definition
from starwheel.model.reasons import Reason, Restoring
from starwheel.model.settings import Settings


class JoinedSettings:
    """Changes neither. Each sandbox is a chain of its own, with its own contracts and channel accounts."""

    def __init__(self, here: Settings, there: Settings) -> None:
        self.settings = deepcopy(here)
        self.notes: list[Reason] = []
        self._there = there
        self._added = {"networks": 0, "keys": 0, "aliases": 0}
        self._join_networks()
        self._join_keys()
        self._join_aliases()

    @property
    def summary(self) -> list[Reason]:
        return [Restoring.SETTINGS(None, **self._added)] if any(self._added.values()) else []

    def changes_meaning_of(self, job: Definition) -> bool:
        """Whether it would pay from another account here, or call, pay or approve another."""
        if not self.notes:
            return False
        names = [job.payer.key, job.action.columns().contract, job.action.columns().args]
        names += [*job.watched.values(), job.trigger.on and job.trigger.on.where]
        names += job.only_if.template if job.only_if else []
        names += named_in(job.policy.approved)
        here, there = (names_in(names, each, job.payer.network) for each in (self.settings, self._there))
        disputed = {note.data.get("key") or note.data["alias"] for note in self.notes}
        return any(here.get(name) != there[name] for name in disputed & there.keys())

    def _join_networks(self) -> None:
        settings = self.settings
        for name, passphrase in self._there.passphrases.items():
            known = settings.networks.get(name)
            if name != "sandbox" and known is None:
                try:
                    settings.check_new_network(name)
                except Refused as refusal:
                    raise Refused(f"The backup has a network named {name!r}. {refusal}") from None
                self._added["networks"] += 1
            elif name != "sandbox" and known != passphrase:
                raise Refused(
                    f"The network {name!r} is {passphrase!r} in the backup, and {known!r} here. Its jobs "
                    "must not run on another network, so give the one here another name."
                )
            settings.passphrases.setdefault(name, passphrase)

    def _join_keys(self) -> None:
        for name, key in self._there.keys.items():
            self._added["keys"] += name not in self.settings.keys
            held = self.settings.keys.setdefault(name, replace(key, channels={}, daily_caps={}))
            if held.address == key.address:
                channels = {network: count for network, count in key.channels.items() if network != "sandbox"}
                held.channels = channels | held.channels
                for network, caps in key.daily_caps.items():
                    held.daily_caps[network] = caps | held.daily_caps.get(network, {})
            elif (held.scope, key.scope) != ("sandbox", "sandbox"):
                self.notes.append(Restoring.OTHER_KEY(key=name, here=held.address, there=key.address))

    def _join_aliases(self) -> None:
        for network, aliases in self._there.aliases.items():
            for alias, contract in aliases.items():
                if network == "sandbox" and alias in self._there.offered_aliases:
                    continue
                held = self.settings.aliases.setdefault(network, {})
                self._added["aliases"] += alias not in held
                if (here := held.setdefault(alias, contract)) != contract:
                    note = Restoring.OTHER_ALIAS(alias=alias, network=network, here=here, there=contract)
                    self.notes.append(note)
