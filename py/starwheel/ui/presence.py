"""In a service's page: who is signed in, and whether what is shown is still true."""

import js

from starwheel.api.client import Connection
from starwheel.api.signing_in import SignIn
from starwheel.errors import Refused
from starwheel.interop import background
from starwheel.ui.dom import Part, Parts, document
from starwheel.ui.screen import Dialog, Page

_STALE_LINK = "#sign-in-expired"


class Presence:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._parts = Parts(document.body)
        self._root = Part(document.documentElement)
        self._form: SignInDialog | None = None

    def show(self, service: Connection) -> None:
        """static/service.css goes by the root's attributes."""
        self._root.data.set(access="operator" if service.may_change else "viewer", link=service.link)
        role = "" if service.may_change or service.name == "viewer" else " (viewer)"
        self._parts["who"].text(service.name + role)
        self._parts["session"].set(hidden=not service.name)
        if service.link == "signed_out" and (self._form is None or self._form.closed.is_set()):
            self._form = SignInDialog(self._page, has_ended=service.heard_at is not None)
            background(self._form.show())
        elif service.link != "signed_out" and self._form:
            self._form.close()
        if service.heard_at is None:
            self._parts["boot-status"].text(_while_starting(service))


def _while_starting(service: Connection) -> str:
    if service.link == "outdated":
        return "The service has another version of Starwheel than this page. Reload it."
    if service.trouble:
        return f"Trying to reach the service. {service.trouble}"
    return "Reading the service's jobs…"


class SignInDialog(Dialog):
    """It covers the page, so that a form that was being filled in is still there afterwards."""

    def __init__(self, page: Page, *, has_ended: bool) -> None:
        super().__init__(page, "sign-in-dialog")
        self.edits = 1  # A change of view must not close it.
        if js.location.hash == _STALE_LINK:
            self.parts["news"].say("That sign-in link has expired, or has been used already.")
            js.history.replaceState(None, "", "#jobs")
        elif has_ended:
            self.parts["news"].say("Your session has ended, or its token was revoked.")

    async def do_save(self, _: str) -> None:
        if not (token := self.value("token")):
            raise Refused("Paste a token.", "token")
        await self.client.send(SignIn(token))
