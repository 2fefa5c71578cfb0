"""Events in a run's dialog: the one that set it off, and those that its calls made."""

from starwheel.model.events import Emitted, Event
from starwheel.model.settings import Settings
from starwheel.model.words import shortened
from starwheel.ui.dom import Element, copyable, el, facts
from starwheel.ui.model.exports import explorer_link
from starwheel.ui.model.keeping import field_amount, token_at
from starwheel.ui.model.tokens import TokenLookup
from starwheel.ui.model.words import as_json

_MOST_SHOWN = 20  # Of one call.


def occasion_of(label: str, event: Event, tokens: TokenLookup, network: str, settings: Settings) -> Element:
    link = explorer_link(settings, network, event.hash)
    return el(
        "div.call",
        facts(
            (label, _described(event, tokens, network, settings)),
            ("In ledger", f"{event.ledger:,}"),
            (
                "Its hash",
                copyable(event.hash, shortened(event.hash), "the hash of the event's transaction", link),
            ),
        ),
    )


def emitted(events: list[Emitted], tokens: TokenLookup, network: str, settings: Settings) -> Element | None:
    items = [el("li", _described(event, tokens, network, settings)) for event in events[:_MOST_SHOWN]]
    if rest := events[_MOST_SHOWN:]:
        items.append(el("li.muted", f"And {len(rest):,} more, which the JSON export has."))
    return el("ul.stack", *items) if items else None


def _described(event: Emitted, tokens: TokenLookup, network: str, settings: Settings) -> Element:
    aliases = settings.aliases.get(network, {})
    token = tokens.get(network, event.contract) or token_at(event.contract, settings)
    name = next((alias for alias in aliases if aliases[alias] == event.contract), shortened(event.contract))
    values = [
        (field, field_amount(event.name, field, value, token) or _value(field, value))
        for field, value in event.fields.items()
    ]
    title = el(
        "p", el("code", event.name), " of ", copyable(event.contract, name, "the id of the event's contract")
    )
    return el("div.event", title, facts(*values) if values else None)


def _value(field: str, value: object) -> Element:
    if isinstance(value, str) and shortened(value) != value and value.isalnum():
        return copyable(value, shortened(value), field)
    return el("code", as_json(value))
