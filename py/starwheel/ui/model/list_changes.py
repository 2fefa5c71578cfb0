"""How a list of payees differs from an earlier one, and which of its amounts look like a slip."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from starwheel.model.payees import Payee
from starwheel.model.words import shortened
from starwheel.ui.model.payroll import Line, Note, name_of, shown
from starwheel.ui.model.review import some_of
from starwheel.ui.pacing import paced

JUMP = 1.5  # Times the earlier amount, up or down.
_MISDIRECTED = 2  # The gravity of a whole payment going astray: as much is lost as by doubling it.
_MOST_QUESTIONED = 3

# An outlier is far from the middle of the list, and well clear of nine tenths of it.
_FROM_THE_MIDDLE, _FROM_THE_REST = 3, 2
_FEWEST_FOR_OUTLIERS = 3

#: What tells who a row is, the surest first.
_TRAITS: tuple[Callable[[Payee], str], ...] = (
    lambda payee: payee.step,
    lambda payee: payee.to,
    lambda payee: payee.name.casefold(),
    lambda payee: payee.reference,
)


@dataclass(slots=True)
class Changes:
    notes: dict[int, list[Note]] = field(default_factory=lambda: defaultdict(list))  # By position.
    gone: list[Payee] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # By the words of the summary.
    striking: list[str] = field(default_factory=list)  # Of the notes that stand out, the gravest first.

    @property
    def summary(self) -> str:
        return ", ".join(f"{count:,} {what}" for what, count in self.counts.items() if count) or "No change"


async def changes_in(payees: Sequence[Payee], before: Sequence[Payee]) -> Changes:
    """With nothing `before`, it is a first list, and nobody counts as new."""
    earlier, gone = await _paired(payees, before)
    changes, amounts = Changes(gone=gone), sorted([float(payee.amount) async for payee in paced(payees)])
    firsts: dict[tuple[str, str], int] = {}
    async for position, payee in paced(enumerate(payees)):
        was = earlier.get(position)
        found = list(_differences(payee, was) if was else _as_newcomer(payee, amounts, bool(before)))
        first = firsts.setdefault((payee.to, payee.amount), position)
        if first != position and not was:
            text = f"The same address and amount as {name_of(payees[first])}."
            found.append(("", Note(text, "warn", _MISDIRECTED)))
        for what, note in found:
            changes.notes[position].append(note)
            changes.counts.update([what] if what else [])
    changes.counts["gone"] = len(gone)
    changes.striking = await striking_in(
        [Line(payees[at], notes=notes) async for at, notes in paced(changes.notes.items())]
    )
    return changes


async def striking_in(lines: Sequence[Line]) -> list[str]:
    """A sentence for each note that stands out, the gravest first."""
    found = [
        (note.gravity, f"{name_of(line.payee)}: {note.text}")
        async for line in paced(lines)
        for note in line.notes
        if note.tone
    ]
    return [text for _, text in sorted(found, key=lambda each: -each[0])]


def is_this_meant(striking: Sequence[str]) -> str:
    more = len(striking) - _MOST_QUESTIONED
    rest = [f"The list marks {more:,} more."] * (more > 0)
    return " ".join(["Is this meant?", *striking[:_MOST_QUESTIONED], *rest]) if striking else ""


async def unpaid_lines(unpaid: Sequence[Payee], tried: Sequence[Line]) -> list[Line]:
    """Those whom a retry pays, each held against its row in the run, the gravest change first."""
    failed = {line.payee: line.status async for line in paced(tried) if not _may_be_paid(line)}
    earlier, _ = await _paired(unpaid, list(failed))
    lines = []
    async for position, payee in paced(enumerate(unpaid)):
        if was := earlier.get(position):
            notes = [note for _, note in _differences(payee, was)]
            if (status := failed[was]) and status.detail:
                notes.append(Note(f"Last time: {status.detail}"))
        else:
            text = "Not on the run's list with this address and reference."
            notes = [Note(text, "warn", _MISDIRECTED)] * bool(tried)
        lines.append(Line(payee, notes=notes))
    return sorted(lines, key=lambda line: -max((note.gravity for note in line.notes), default=0))


async def left_alone(payees: Sequence[Payee], tried: Sequence[Line]) -> str:
    """What a retry does about the rows that were paid and have been edited since."""
    listed = set(payees)
    edited = [line.payee async for line in paced(tried) if _may_be_paid(line) and line.payee not in listed]
    if not edited:
        return ""
    names = some_of([name_of(payee) async for payee in paced(edited)])
    return f"Paid rows that were edited or removed since are left alone, and no difference is paid: {names}."


def _may_be_paid(line: Line) -> bool:
    return line.status is not None and line.status.tone in ("ok", "unknown")


async def _paired(payees: Sequence[Payee], before: Sequence[Payee]) -> tuple[dict[int, Payee], list[Payee]]:
    earlier: dict[int, Payee] = {}
    left = dict(enumerate(before))
    for trait in _TRAITS:
        alike: dict[str, list[int]] = defaultdict(list)
        async for place in paced(reversed(left)):
            alike[trait(left[place])].append(place)
        alike.pop("", None)
        async for position, payee in paced(enumerate(payees if alike else ())):
            if position not in earlier and (places := alike.get(trait(payee))):
                earlier[position] = left.pop(places.pop())
    return earlier, list(left.values())


def _differences(payee: Payee, was: Payee) -> Iterator[tuple[str, Note]]:
    if payee.to != was.to:
        yield "with another address", Note(f"Its address was {shortened(was.to)}.", "warn", _MISDIRECTED)
    if payee.amount != was.amount:
        now, then = float(payee.amount), float(was.amount)
        if max(now, then) >= JUMP * min(now, then):
            text = (
                f"{shown(payee.amount, None)} is {_ratio(now, then)} its earlier {shown(was.amount, None)}."
            )
            yield "with another amount", Note(text, "warn", max(now / then, then / now))
        else:
            yield "with another amount", Note(f"Its amount was {shown(was.amount, None)}.")
    for label, new, old in (("name", payee.name, was.name), ("reference", payee.reference, was.reference)):
        if new != old:
            yield f"with another {label}", Note(f"Its {label} was “{old}”." if old else f"It had no {label}.")


def _as_newcomer(payee: Payee, amounts: list[float], is_new: bool) -> Iterator[tuple[str, Note]]:
    if is_new:
        yield "new", Note("New.")
    if len(amounts) < _FEWEST_FOR_OUTLIERS:
        return
    amount, middle, tenth = float(payee.amount), amounts[(len(amounts) - 1) // 2], max(len(amounts) // 10, 1)
    is_high = amount >= max(middle * _FROM_THE_MIDDLE, amounts[-1 - tenth] * _FROM_THE_REST)
    is_low = amount <= min(middle / _FROM_THE_MIDDLE, amounts[tenth] / _FROM_THE_REST)
    if is_high or is_low:
        text = f"{shown(payee.amount, None)} is {_ratio(amount, middle)} the usual amount."
        yield "", Note(text, "warn", max(amount / middle, middle / amount))


def _ratio(amount: float, other: float) -> str:
    if amount > other:
        return f"{amount / other:,.1f}".removesuffix(".0") + " times"
    return f"{amount / other:.0%} of" if amount / other >= 0.01 else "under 1% of"
