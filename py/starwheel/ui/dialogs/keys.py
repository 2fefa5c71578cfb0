"""Adding and unlocking keys. Secrets and passphrases go from their fields to the client alone."""

from starwheel.api.commands import AddKey, UnlockKey
from starwheel.errors import Refused
from starwheel.strkeys import new_secret
from starwheel.ui.dom import Element
from starwheel.ui.screen import Dialog, Page


class KeyDialog(Dialog):
    def __init__(self, page: Page) -> None:
        super().__init__(page, "key-dialog")
        self._generated = new_secret()

    def edited(self, control: Element) -> None:
        origin = self.value("origin")
        for element in self.root.querySelectorAll("[data-for]"):
            element.hidden = origin not in element.getAttribute("data-for").split()
        self.parts["passphrases"].set(hidden=self.parts["unprotected"].element.checked)
        if origin == "generate":
            self.parts["secret"].text(self._generated)
            self.parts["copy"].set(value=self._generated)

    async def do_save(self, _: str) -> None:
        name, origin = self.value("name"), self.value("origin")
        if origin == "test":
            await self.client.send(AddKey(name, new_secret(), "test", None))
        else:
            if origin == "generate" and not self.control("backed_up").checked:
                raise Refused("Store the secret first. It is never shown again.", "backed_up")
            secret = self._generated if origin == "generate" else self.value("secret")
            await self.client.send(AddKey(name, secret, "any", self._passphrase()))
        self.accept()
        self.page.toast(f"Added the key “{name}”.")

    def _passphrase(self) -> str | None:
        if self.parts["unprotected"].element.checked:
            return None
        passphrase = str(self.control("passphrase").value)
        if passphrase != self.control("repeated").value:
            raise Refused("The two passphrases differ.", "repeated")
        return passphrase


class UnlockDialog(Dialog):
    def __init__(self, page: Page, name: str) -> None:
        super().__init__(page, "unlock-dialog")
        self._name = name
        self.parts["title"].text(f"Unlock “{name}”")

    async def do_save(self, _: str) -> None:
        await self.client.send(UnlockKey(self._name, self.control("passphrase").value))
        self.accept()
        self.page.toast(f"Unlocked “{self._name}”.")
