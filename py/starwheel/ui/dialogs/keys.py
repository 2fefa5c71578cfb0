"""Adding, unlocking and replacing keys. Secrets and passphrases go from their fields to the client alone."""

from starwheel.api.commands import AddKey, MoveJobs, ReplaceSecret, UnlockKey
from starwheel.api.queries import Foresee
from starwheel.errors import Refused
from starwheel.model.words import shortened
from starwheel.strkeys import new_secret
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import Element, set_options
from starwheel.ui.model.words import real_cost
from starwheel.ui.screen import Dialog, Page


class KeyDialog(SavingDialog):
    def __init__(self, page: Page) -> None:
        super().__init__(page, "key-dialog")
        self._generated = new_secret()

    def edited(self, control: Element) -> None:
        origin = self.value("origin")
        self.show_for(origin)
        self.parts["passphrases"].set(hidden=self.parts["unprotected"].element.checked)
        if origin == "generate":
            self.parts["secret"].text(self._generated)
            self.parts["copy"].set(value=self._generated)

    async def do_save(self, _: str) -> None:
        name, origin = self.value("name"), self.value("origin")
        if origin == "generate" and not self.control("backed_up").checked:
            raise Refused("Store the secret first. It is never shown again.", "backed_up")
        if origin == "test":
            command = AddKey(name, new_secret(), "test", None)
        else:
            secret = self._generated if origin == "generate" else self.value("secret")
            command = AddKey(name, secret, "any", _new_passphrase(self))
        # A name that is taken or empty is refused, and so releases nothing.
        is_new = name and name not in self.state.settings.keys
        if is_new and not await self.confirm_release(
            Foresee("lock", key=name), f"Add “{name}”?", "Add the key"
        ):
            return
        await self.commit(command)
        self.accept()
        self.page.toast(f"Added the key “{name}”.")


class UnlockDialog(SavingDialog):
    def __init__(self, page: Page, name: str) -> None:
        super().__init__(page, "unlock-dialog")
        self._name = name
        self.parts["title"].text(f"Unlock “{name}”")

    async def do_save(self, _: str) -> None:
        name = self._name
        if await self.confirm_release(Foresee("lock", key=name), f"Unlock “{name}”?", "Unlock"):
            await self.commit(UnlockKey(name, self.control("passphrase").value))
            self.accept()
            self.page.toast(f"Unlocked “{name}”.")

    async def do_replace_secret(self, _: str) -> None:
        if await SecretDialog(self.page, self._name).show():
            self.accept()


class SecretDialog(SavingDialog):
    def __init__(self, page: Page, name: str) -> None:
        super().__init__(page, "secret-dialog")
        self._name = name
        address = shortened(self.state.settings.key(name).address)
        self.parts["title"].text(f"Restore “{name}” from its secret")
        self.parts["hint"].text(
            f"The one that you backed up for {address}. Its jobs and channels stay as they are."
        )

    def edited(self, control: Element) -> None:
        self.parts["passphrases"].set(hidden=self.parts["unprotected"].element.checked)

    async def do_save(self, _: str) -> None:
        name = self._name
        command = ReplaceSecret(name, self.value("secret"), _new_passphrase(self))
        if await self.confirm_release(Foresee("lock", key=name), f"Restore “{name}”?", "Restore the key"):
            await self.commit(command)
            self.accept()
            self.page.toast(f"Restored “{name}”, which can sign again.")


class MoveDialog(SavingDialog):
    def __init__(self, page: Page, name: str) -> None:
        super().__init__(page, "move-dialog")
        self._name = name
        jobs = [job.definition for job in self.state.listed() if job.definition.payer.key == name]
        others = [(other, other) for other in self.state.settings.keys if other != name]
        set_options(
            self.control("to"), [("", "Choose a key" if others else "Add another key first"), *others]
        )
        self.parts["title"].text(f"Move the jobs of “{name}”")
        hint = "It signs and pays for each that is not done or cancelled. Contracts will see another caller."
        self.parts["hint"].text(f"{hint} {real_cost(self.state.settings, jobs)}")

    async def do_save(self, _: str) -> None:
        name, to = self._name, self.value("to")
        if not to:
            raise Refused("Choose the key that is to sign.", "to")
        # Jobs that wait for this key go on under the other, as if this one had been unlocked.
        if await self.confirm_release(Foresee("lock", key=name), f"Move them to “{to}”?", "Move them"):
            moved = await self.commit(MoveJobs(name, to))
            self.accept()
            self.page.toast(str(moved), "bad" if moved.because else "ok")


def _new_passphrase(dialog: Dialog) -> str | None:
    if dialog.parts["unprotected"].element.checked:
        return None
    passphrase = str(dialog.control("passphrase").value)
    if passphrase != dialog.control("repeated").value:
        raise Refused("The two passphrases differ.", "repeated")
    return passphrase
