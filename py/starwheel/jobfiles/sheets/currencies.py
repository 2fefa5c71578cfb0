"""What a sheet says that its amounts are in, and whether that is the token."""

import re
from functools import cache

from babel import Locale

from starwheel import strkeys
from starwheel.model.tokens import Token

_TOKENS = {"XLM", "USDC", "USDT", "EURC", "PYUSD", "BTC", "ETH"}
_SPELLINGS = {
    **dict.fromkeys(("NATIVE", "LUMEN", "LUMENS"), "XLM"),
    **dict.fromkeys(("US$", "DOLLAR", "DOLLARS"), "USD"),
    **dict.fromkeys(("EURO", "EUROS"), "EUR"),
    **{"ZŁ": "PLN", "KČ": "CZK", "FR.": "CHF", "₦": "NGN", "₴": "UAH", "₺": "TRY", "₽": "RUB"},
}
_WORD = re.compile(r"[A-Z]{0,2}[$£¥\u20a0-\u20bf]|[^\W\d_]+")
_IN_FORMAT = re.compile(r'\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|General|["\\]')


@cache
def _money() -> dict[str, str]:
    """The ISO code of each currency, by that code and by its sign."""
    english = Locale("en")
    signs = {str(sign): str(code) for code, sign in english.currency_symbols.items()}
    return {str(code): str(code) for code in english.currencies} | signs


def code_of(name: str) -> str:
    name = name.upper()
    return _SPELLINGS.get(name) or _money().get(name, name)


def is_currency(word: str, token: Token | None) -> bool:
    code = code_of(word)
    return code in _TOKENS or code in _money() or bool(token and code == code_of(token.symbol))


def currency_in(text: str, token: Token | None = None) -> str:
    """Of a heading, as in "Amount (EUR)". In small letters, "all" and "top" are only words."""
    for word in _WORD.findall(text):
        is_plain = code_of(word) in (*_TOKENS, *_SPELLINGS.values(), "GBP")
        if is_plain or (word == word.upper() and is_currency(word, token)):
            return str(word)
    return ""


def currency_in_format(code: str) -> str:
    return currency_in(_IN_FORMAT.sub(lambda found: found[1] or "", code))


def agree(one: str, other: str) -> bool:
    """Dollars agree with USDC and with USDT, which do not agree with each other."""
    short, long = sorted((code_of(name.partition(":")[0]) for name in (one, other)), key=len)
    if ":" in one and ":" in other:
        return one == other
    if bool(strkeys.decode("C", one)) != bool(strkeys.decode("C", other)):
        return True  # Only the token can tell which symbol a contract has.
    return short == long or (short in _money() and (long.startswith(short) or long.endswith(short)))


def is_of(name: str, token: Token) -> bool:
    """A token that is known only in part has no contract, or no symbol."""
    if strkeys.decode("C", name):
        return token.contract in ("", name)
    return not token.symbol or agree(name, token.symbol)
