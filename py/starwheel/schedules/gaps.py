"""How long a schedule can leave between two of its times."""

from starwheel.schedules.schedule import Schedule

_STRIDES = 60


def longest_gap(rule: Schedule, after: int, stride: int) -> int:
    """Over at least 60 strides from its first time. A gap that is shorter than a stride may be overlooked."""
    longest, at = 0, rule.next_after(after)
    for _ in range(_STRIDES):
        if at is None or (following := rule.next_after(at)) is None:
            break
        longest = max(longest, following - at)
        at = max([following, *rule.latest(at, at + max(stride, longest), 1)])
    return longest
