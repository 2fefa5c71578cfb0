"""What a service takes from files: its settings, and what a file of jobs would change."""

from dataclasses import dataclass, field
from typing import Any

from starwheel.model.call import Endpoint
from starwheel.model.codec import dumps
from starwheel.model.reasons import MAX_TEXT_LENGTH, Declared, Did, Reason


@dataclass(frozen=True, slots=True)
class DeclaredKey:
    address: str
    daily_budget: int
    #: Whole tokens by network and token, which is an id, an alias or CODE:ISSUER.
    daily_caps: dict[str, dict[str, str]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Declaration:
    """A configuration without its secrets. Each URL is only a reference, which the adapters resolve."""

    file: str = ""
    networks: dict[str, Endpoint] = field(default_factory=dict)
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    keys: dict[str, DeclaredKey] = field(default_factory=dict)
    webhook: str = ""
    heartbeat: str = ""
    apprise: list[str] = field(default_factory=list)  # Only their names.


@dataclass(frozen=True, slots=True)
class Difference:
    """Between a file of jobs and one job as it is."""

    app: str
    said: Reason
    changes: bool = True  # Otherwise the file asks for something that is not done.
    fields: dict[str, list[Any]] = field(default_factory=dict)  # Each as it was, and as it will be.
    doubt: Reason | None = None  # As for an edit.

    @property
    def stops(self) -> bool:
        return self.said.code is Declared.REMOVED

    @property
    def deed(self) -> Reason:
        """Once it has been applied."""
        name, code = self.said.data["name"], self.said.code
        if code in (Declared.CREATED, Declared.TOO_LATE, Declared.REMOVED):
            return (Did.UNDECLARED if self.stops else Did.DECLARED)(name=name)
        changes = (f"{field}: {dumps(old)} → {dumps(new)}" for field, (old, new) in self.fields.items())
        return Did.REDECLARED(name=name, fields="; ".join(changes)[:MAX_TEXT_LENGTH])
