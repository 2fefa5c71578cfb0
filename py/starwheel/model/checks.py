"""Checks on single values from outside: names, contract ids and URLs."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.tokens import is_asset
from starwheel.schedules.wording import quoted, suggestion

NOT_ONE_LINE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

_SECRET_SEED = re.compile(r"(?<![A-Z2-7])S[A-D][A-Z2-7]{54}(?![A-Z2-7])")
#: A URL, or the host and the path as an HTTP library's error gives them.
_URL = re.compile(r"\b[a-z][a-z0-9+.-]{1,20}://[^\s'\"]+|(?<=\burl: )/\S*|(?<=\bhost=')[^']+", re.IGNORECASE)
_SHORT_NAME = re.compile(r"\w[\w .-]{0,39}")


def holds_secret(text: str) -> bool:
    return bool(_SECRET_SEED.search(text))


def refuse_secret(text: str) -> None:
    if holds_secret(text):
        raise Refused(
            "This holds a secret key (S…). Jobs are stored and exported unencrypted, so remove it. "
            "Add the key in the settings, and give its name as the job's owner."
        )


def without_secrets(text: str) -> str:
    """For text that others wrote. A URL may hold an API key."""
    return _URL.sub("(a URL)", _SECRET_SEED.sub("(a secret key)", text))


def error_text(error: BaseException) -> str:
    """Of what the operator's own code has raised, fit for a viewer and for an alert."""
    return without_secrets(f"{type(error).__name__}: {error}")


def object_with(
    value: Any, name: str, required: Mapping[str, type], optional: Mapping[str, type]
) -> dict[str, Any]:
    """A JSON object whose members are text or objects. One that is null counts as left out."""
    if not isinstance(value, dict):
        raise Refused(f"{name} must be an object with {' and '.join(required)}, not {quoted(value)}.")
    kinds, given = {**required, **optional}, {key: each for key, each in value.items() if each is not None}
    for key, member in given.items():
        refuse_secret(f"{key} {member if isinstance(member, str) else ''}")
        if key not in kinds:
            raise Refused(f"{name} has no {quoted(key)}.{suggestion(str(key), kinds)}")
        if not isinstance(member, kinds[key]):
            raise Refused(f"In {name}, {key} must be {'text' if kinds[key] is str else 'an object'}.")
    if missing := [key for key in required if key not in given]:
        raise Refused(f"{name} needs its {missing[0]}.")
    return given


def is_name(text: str) -> bool:
    return bool(_SHORT_NAME.fullmatch(text)) and text == text.strip()


def check_name(name: str, field: str = "name") -> str:
    """Of a key, a network or an alias."""
    if not is_name(name):
        raise Refused("A name is 1 to 40 letters, digits, spaces, dots, dashes or underscores.", field)
    return name


def check_contract_id(text: str) -> None:
    if strkeys.decode("C", text) is None:
        message = "A contract id is 56 capitals and digits, starting with C. Check for a typo."
        raise Refused(message, "contract")


def check_contract(text: str) -> str:
    if _SHORT_NAME.fullmatch(text) or strkeys.decode("C", text) or is_asset(text):
        return text
    if not text:
        cause = "The contract is missing"
    elif re.fullmatch(r"\w+:\w+", text):
        cause = f"{quoted(text)} is no asset, which is a code, a colon and its issuer's address"
    elif re.fullmatch(r"[GM][A-Z2-7]{55,68}", text):
        cause = f"{quoted(text)} is an account, not a contract"
    elif re.fullmatch(r"C[A-Z2-7]{55}", text):
        cause = f"The checksum of {quoted(text)} is wrong, so a character of it is mistyped"
    else:
        cause = f"{quoted(text)} is neither a contract id nor an alias"
    raise Refused(f"{cause}. Give an id (56 capitals and digits, starting with C) or an alias.", "contract")


def check_encrypted(url: str, field: str) -> None:
    """Or else to this machine. The message leaves the URL out, since it may hold an API key."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        raise Refused("This is not a URL.", field) from None
    local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost")
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise Refused("The URL must start with https:// (or http:// for 127.0.0.1 and localhost).", field)


def check_url(url: str, field: str) -> str:
    check_encrypted(url, field)
    if urlsplit(url.strip()).username is not None:
        raise Refused("Browsers do not send requests to a URL that has a user name in it.", field)
    return url.strip()
