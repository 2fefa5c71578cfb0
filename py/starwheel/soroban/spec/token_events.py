"""The events of any token (SEP-41), and of the Stellar Asset Contract, which adds its asset (CAP-67)."""

from dataclasses import replace

from starwheel.soroban.spec.model import DataFormat, EventShape, Input, Option, Scalar

#: A number, text or bytes. It is spelled without its type, so that a filter can name a memo as it is written.
MUXED_ID = Input("to_muxed_id", Option(Scalar.VAL), "The id in a muxed recipient, or the payment's memo.")

FROM = Input("from", Scalar.ADDRESS, "The holder whose balance is drawn on.")
_TO = Input("to", Scalar.ADDRESS, "The recipient. Of a muxed address, only its account.")
_AMOUNT = Input("amount", Scalar.I128, "In the token's smallest unit.")
_SPENDER = Input("spender", Scalar.ADDRESS, "Who may spend on the holder's behalf.")
LIVE_UNTIL = Input("live_until_ledger", Scalar.U32, "The last ledger in which the allowance can be spent.")
_ADMIN = Input("admin", Scalar.ADDRESS, "Who administered the token until then.")
NEW_ADMIN = Input("new_admin", Scalar.ADDRESS, "Who takes over.")
HOLDER = Input("id", Scalar.ADDRESS, "The holder.")
_AUTHORIZE = Input("authorize", Scalar.BOOL, "False if the balance was frozen.")
_ASSET = Input("asset", Scalar.STRING, 'CODE:ISSUER, or "native" for XLM.')


def _event(name: str, doc: str, topics: tuple[Input, ...], *data: Input) -> EventShape:
    format_ = DataFormat.MAP if MUXED_ID in data else DataFormat.VEC if data[1:] else DataFormat.SINGLE_VALUE
    return EventShape(name, doc, (name,), topics, data, format_)


_MINT = _event("mint", "An amount was created, or paid by its issuer.", (_TO,), _AMOUNT, MUXED_ID)
_CLAWBACK = _event("clawback", "An amount was taken back and destroyed.", (FROM,), _AMOUNT)

TOKEN_EVENTS = (
    _event("transfer", "An amount went from one holder to another.", (FROM, _TO), _AMOUNT, MUXED_ID),
    _MINT,
    _event("burn", "An amount was destroyed, or paid to its issuer.", (FROM,), _AMOUNT),
    _CLAWBACK,
    _event("approve", "A spender's allowance was set.", (FROM, _SPENDER), _AMOUNT, LIVE_UNTIL),
)
ASSET_EVENTS = tuple(
    replace(shape, topics=(*shape.topics, _ASSET))
    for shape in (
        *TOKEN_EVENTS,
        _event("set_authorized", "A balance was frozen or freed.", (HOLDER,), _AUTHORIZE),
        _event("set_admin", "The asset got another admin.", (_ADMIN,), NEW_ADMIN),
    )
)
#: What tokens in use emit. Before protocol 23, SEP-41 had the admin in two of its events.
USUAL_EVENTS = (
    *TOKEN_EVENTS,
    *ASSET_EVENTS[: len(TOKEN_EVENTS)],
    *(replace(shape, topics=(_ADMIN, *shape.topics)) for shape in (_MINT, _CLAWBACK)),
)
