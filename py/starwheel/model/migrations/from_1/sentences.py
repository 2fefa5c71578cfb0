"""Format 1 stored sentences. Those that programs must tell apart get their codes, and the rest stay text.

The patterns are what that release wrote. They must not follow later changes of wording.
"""

import re

from starwheel.model.reasons import Code, Fault, Reason, Why

_NUMBERS = ("count", "number", "after", "tip")


def _compiled(patterns: dict[Code, str]) -> dict[Code, re.Pattern[str]]:
    return {code: re.compile(pattern, re.DOTALL) for code, pattern in patterns.items()}


_NETWORK_FAULTS = _compiled(
    {
        Fault.NETWORK_RESET: (
            r"The network (?P<network>[\w .-]+?) was reset after ledger (?P<after>[0-9]+)\. "
            r"Its new chain is at ledger (?P<tip>[0-9]+)\."
        ),
        Fault.WRONG_NETWORK: (
            r"The RPC server of (?P<network>[\w .-]+?) serves another network: "
            r"its passphrase is not “(?P<passphrase>.*)”\."
        ),
    }
)

_KNOWN = _NETWORK_FAULTS | _compiled(
    {
        Why.IMPORTED: r"Imported\. Resume it once you have checked it\.",
        Why.KEY_LOCKED: r"The key '(?P<key>[\w .-]+)' is locked\.",
        Why.ONE_FAILURE: r"Paused after a failure\.",
        Why.FAILURES: r"Paused after (?P<count>[0-9]+) failures in a row\.",
        Why.REPLACED: (
            r"The start-up code now makes another job like it instead\. "
            r"Delete this one, or resume it to keep both\."
        ),
        Why.SKIPPED_BY_HAND: r"Skipped by the operator\.",
        Why.CUT_OFF: r"The page closed during the run\.",
        Fault.CONTRACT_REFUSED_BY_NAME: (
            r"The contract refused with error (?P<number>[0-9]+): (?P<name>[^.]+)\."
        ),
    }
)


def read_reason(sentence: str) -> Reason | None:
    if not sentence:
        return None
    for code, pattern in _KNOWN.items():
        if found := pattern.fullmatch(sentence):
            return _reason(code, found)
    # A network's fault also came inside other sentences, as after "The transaction may have landed."
    for code, pattern in _NETWORK_FAULTS.items():
        if found := pattern.search(sentence):
            return Why.TEXT(_reason(code, found), text=sentence)
    return Why.TEXT(text=sentence)


def _reason(code: Code, found: re.Match[str]) -> Reason:
    data = {name: int(text) if name in _NUMBERS else text for name, text in found.groupdict().items()}
    return Reason(code, data)
