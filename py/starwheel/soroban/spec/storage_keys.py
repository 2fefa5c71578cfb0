"""Storage keys as a person writes them. No spec says which type a key has, so the ledger must decide."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from typing import Any

from stellar_sdk import scval, xdr

from starwheel.errors import Refused
from starwheel.soroban.spec.encode import Encoder
from starwheel.soroban.spec.maps import build_map
from starwheel.soroban.spec.model import Interface, Named, Scalar
from starwheel.soroban.spec.place import Place
from starwheel.soroban.spec.scalars import encode_scalar, tag_of
from starwheel.soroban.spec.untyped import decode_untyped, encode_tagged

_MAX_MEANINGS = 16
_HERE = Place("entries")
_NUMBERS = (Scalar.U32, Scalar.U64, Scalar.I128, Scalar.U128, Scalar.I32, Scalar.I64)
_TEXTS = (Scalar.SYMBOL, Scalar.STRING, Scalar.BYTES)


def meanings(written: Any, interface: Interface, names: Mapping[str, str]) -> list[xdr.SCVal]:
    """What it may stand for: XDR, a value of one of the contract's own types, or else the usual layouts."""
    if isinstance(written, str):
        with suppress(ValueError, EOFError):
            if (exact := xdr.SCVal.from_xdr(written)).to_xdr() == written:
                return [exact]
    encoder = Encoder(interface, names)
    typed = _accepted(partial(encoder.value, Named(name), written, _HERE) for name in interface.definitions)
    return list(islice(chain(typed, _guesses(written, names)), _MAX_MEANINGS))


def spell(key: xdr.SCVal) -> Any:
    """For a person to read. An enum's case is spelled as in an argument."""
    plain = decode_untyped(key)
    if not (key.vec and key.vec.sc_vec and key.vec.sc_vec[0].sym):
        return plain
    case, *content = plain
    return {case: content[0] if len(content) == 1 else content} if content else case


def _guesses(written: Any, names: Mapping[str, str]) -> Iterator[xdr.SCVal]:
    def scalars(value: Any, *types: Scalar) -> list[xdr.SCVal]:
        return _accepted(partial(encode_scalar, type_, value, _HERE, names) for type_ in types)

    def rows(items: Iterable[Any]) -> Iterator[tuple[xdr.SCVal, ...]]:
        each = [list(islice(_guesses(item, names), _MAX_MEANINGS)) for item in items]
        return islice(product(*each), _MAX_MEANINGS)

    if isinstance(written, str):
        yield from scalars(written, Scalar.ADDRESS)
        if written not in names and scalars(written, Scalar.ADDRESS):
            return
        yield from (scval.to_vec([case]) for case in scalars(written, Scalar.SYMBOL))
        yield from scalars(written, *_TEXTS, *_NUMBERS)
    elif isinstance(written, list):
        yield from (scval.to_vec(list(row)) for row in rows(written))
    elif not isinstance(written, dict):
        yield from scalars(written, Scalar.BOOL, Scalar.VOID, *_NUMBERS)
    elif tagged := _accepted([partial(encode_tagged, written, _HERE, names)]):
        yield from tagged
    else:
        case, content = tag_of(written)
        for symbol in scalars(case, Scalar.SYMBOL):
            spread = rows(content) if isinstance(content, list) else ()
            yield from (scval.to_vec([symbol, *row]) for row in chain(spread, rows([content])))
        fields = [symbol for name in written for symbol in scalars(name, Scalar.SYMBOL)]
        for row in rows(written.values()) if len(fields) == len(written) else ():
            yield build_map((name, value, _HERE) for name, value in zip(fields, row, strict=True))


def _accepted(encodings: Iterable[Callable[[], xdr.SCVal]]) -> list[xdr.SCVal]:
    values = []
    for encode in encodings:
        with suppress(Refused):
            values.append(encode())
    return values
