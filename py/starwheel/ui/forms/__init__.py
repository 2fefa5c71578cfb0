"""The editor's forms: one for each kind of action that can be made and changed by hand.

A new one is a `Form` in a file here, a line in this table, and in index.html a `kind` radio button and its
controls, marked `data-for="KIND"`.
"""

from starwheel.model.actions import Handler, Invoke, KeepAlive, Payout, Read

#: A module and its class, by kind. They are named, so that only the editor loads them. Kinds may share one.
FORMS = {
    Invoke.kind: ("forms.call", "CallForm"),
    Read.kind: ("forms.call", "CallForm"),
    KeepAlive.kind: ("forms.keep_alive", "KeepAliveForm"),
    Payout.kind: ("forms.payout", "PayoutForm"),
    Handler.kind: ("forms.handler", "HandlerForm"),
}
