"""What a search finds, among jobs and among runs. Every word must be found somewhere, in any case.

| In                      | A word is found                                         |
| names and prose         | anywhere, but a short number not inside a long one      |
| the values of arguments | likewise, but a short number only whole                 |
| a hash or an address    | whole, by its first six characters or more, or as shown |

A contract is also found by its id or its aliases on that network, and a key by its name or its address.
A payee is found by its name, its reference or its address, and not by its amount.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from starwheel.model.actions import Action, Invoke, Payout
from starwheel.model.call import Call
from starwheel.model.job import JobRecord
from starwheel.model.run import Run
from starwheel.model.settings import Payer, Settings
from starwheel.model.words import shortened

_TELLING = 6  # A word of this many characters is unlikely to be in a hash or a number by chance.
_SHORT_NUMBER = 4  # Digits.
_MAX_VALUES = 5_000  # Of one action. A page-only job's arguments have no limit, and may contain themselves.

_CODE = re.compile(r"\b([0-9a-f]{41,}|[cgm][a-z2-7]{55,68}|[0-9a-z]{6}…[0-9a-z]{4})\b")
_NUMBER = re.compile(r"\d+")


def words_of(text: str) -> list[str]:
    """A hash or an address is a word by itself, also in `CDLZFC…CYSC.transfer`."""
    words: list[str] = []
    for word in text.casefold().replace("...", "…").split():
        parts = _CODE.split(word)
        words += filter(None, (part.strip(".,:;()\"'") for part in parts)) if len(parts) > 1 else [word]
    return words


def matches_job(job: JobRecord, search: str | Sequence[str], settings: Settings, extra: str = "") -> bool:
    """`search` is the text, or its `words_of`. `extra` is more prose, such as the schedule's sentence."""
    words = words_of(search if isinstance(search, str) else " ".join(search))
    definition = job.definition
    words = _missing(words, f"{definition.name} {definition.app} {definition.trigger.schedule} {extra}")
    on, condition = definition.trigger.on, definition.only_if
    for call in filter(
        None, [Invoke(on.contract, on.event, on.where) if on else None, condition.call if condition else None]
    ):
        words = words and _missing_from_action(words, call, definition.payer, settings)
    return not (words and _missing_from_action(words, definition.action, definition.payer, settings))


def missing_from_run(words: list[str], run: Run) -> list[str]:
    """The words that only its calls can still supply."""
    tally = run.tally
    last_call = f"{tally.contract} {tally.function or tally.kind} {tally.hash}" if tally else ""
    words = _missing(words, f"{run.name} {run.app} {run.cause or ''} {last_call}")
    if words and (event := run.event):
        words = _missing(words, f"{event.contract} {event.name} {event.hash}", _values(event.fields))
    return (
        _missing(words, "", _values([run.args, run.value]))
        if words and (run.args or run.value is not None)
        else words
    )


def missing_from_call(words: list[str], call: Call, settings: Settings) -> list[str]:
    payee = (
        f"{call.payment.name} {call.payment.reference} {call.payment.token.symbol}" if call.payment else ""
    )
    return _missing_from_action(words, call.operation, call.payer, settings, f"{call.hash} {payee}")


def _missing_from_action(
    words: list[str], action: Action, payer: Payer, settings: Settings, extra: str = ""
) -> list[str]:
    contract, function, args = action.columns()
    if isinstance(action, Payout):
        words, function, args = _missing_from_list(words, action), action.kind, [action.source]
    values = _values(args)
    aliases = settings.aliases.get(payer.network, {})
    addresses = {name: key.address for name, key in settings.keys.items()}
    names = [f"{each}.{function}" for each in (contract, *_synonyms({contract}, aliases))]
    names += [payer.network, payer.key, addresses.get(payer.key, ""), extra]
    held = set(values)
    values += [*_synonyms(held, aliases), *_synonyms(held, addresses)]
    return _missing(words, " ".join(names), values)


def _missing_from_list(words: list[str], payout: Payout) -> list[str]:
    """Addresses are most of a list, and are kept from the patterns, which are slow on so long a text."""
    payees = payout.payees
    words = _missing(words, " ".join(f"{each.name} {each.reference}" for each in payees))

    def is_an_address(word: str) -> bool:
        start, code = word.upper().partition("…")[0], word.upper()
        alike = (each.to for each in payees if each.to.startswith(start))
        return any(start == code or shortened(address) == code for address in alike)

    return [word for word in words if len(word) < _TELLING or not is_an_address(word)]


def _synonyms(held: set[str], meanings: dict[str, str]) -> Iterator[str]:
    meant = held | {meaning for name, meaning in meanings.items() if name in held}
    for name, meaning in meanings.items():
        if meaning in meant:
            yield from (name, meaning)


def _values(args: Any) -> list[str]:
    found = [args]
    for value in found:
        if isinstance(value, dict | list | tuple) and len(found) < _MAX_VALUES:
            found += value.values() if isinstance(value, dict) else value
    return [str(value) for value in found[:_MAX_VALUES] if isinstance(value, str | int | float)]


def _missing(words: list[str], prose: str, values: Sequence[str] = ()) -> list[str]:
    return _not_in(_not_in(words, prose, _SHORT_NUMBER), " ".join(values), 0)


def _not_in(words: list[str], text: str, open_digits: int) -> list[str]:
    """A short number is found inside numbers of up to `open_digits` digits."""
    text = text.casefold()
    if not any(word in text or "…" in word for word in words):  # The usual case, and quick to tell.
        return words
    parts = _CODE.split(text)
    plain, codes = " ".join(parts[::2]), parts[1::2]

    def found(word: str) -> bool:
        if len(word) >= _TELLING:
            return word in plain or any(code.startswith(word) or word == shortened(code) for code in codes)
        if word.isdecimal():
            numbers = _NUMBER.findall(plain)
            return any(word == each or (len(each) <= open_digits and word in each) for each in numbers)
        return word in plain

    return [word for word in words if not found(word)]
