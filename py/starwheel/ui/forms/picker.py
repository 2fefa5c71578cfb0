"""A contract, one of its functions and the arguments, in controls built from the contract's own spec."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from starwheel.api.queries import DescribeContract, GetToken
from starwheel.errors import Refused
from starwheel.interop import background
from starwheel.model.actions import Invoke
from starwheel.model.definition import Definition
from starwheel.model.payments import GIVE_AMOUNTS, takes_amount
from starwheel.model.tokens import Token
from starwheel.model.words import shortened
from starwheel.ui.dom import set_options
from starwheel.ui.forms.amount import Amount
from starwheel.ui.forms.arguments import Arguments, Member
from starwheel.ui.forms.contract import ContractField
from starwheel.ui.forms.scope import Scope
from starwheel.ui.model.words import as_json
from starwheel.ui.pacing import Latest


class Target(NamedTuple):
    network: str
    contract: str


class Picker:
    noun, prompt = "function", "Choose a function"
    none_text = "This function takes none."
    misfit = "The call to {} does not fit this contract."

    def __init__(
        self, scope: Scope, is_in_play: Callable[[], bool], changed: Callable[[], object] = bool
    ) -> None:
        """`changed` is told whenever `member` or `token` may have."""
        self.arguments = Arguments(scope, self.none_text)
        self.members: dict[str, Member] | None = None  # None while the spec has not been read.
        self.token: Token | None = None  # If the contract is one.
        self.fault: Refused | None = None  # Why the spec has not been read.
        self._scope = scope
        self._is_in_play = is_in_play
        self._changed = changed
        self._contract = ContractField(scope)
        self._reading = Latest(self._read_spec)
        self._chosen_for: Target | None = None  # What the function and the arguments were chosen for,
        self._members_there: dict[str, Member] = {}  # and its functions, if they could be read.
        self._set_aside: dict[Target, tuple[str, str]] = {}  # A function and its JSON.

    @property
    def target(self) -> Target:
        return Target(self._scope.network, self._scope.value("contract"))

    @property
    def chosen(self) -> str:
        return self._scope.value("function")

    @property
    def member(self) -> Member | None:
        return (self.members or {}).get(self.chosen)

    def prepare(self, original: Definition | None, call: Invoke | None) -> None:
        """With the call that it stands for in the job that is being edited or copied."""
        if original and call:
            self._scope.control("contract").value = call.contract
            self._chosen_for = Target(original.payer.network, call.contract)
            self.arguments.amount = Amount(replace(original, action=call), self._scope.editor.state.settings)
            self.arguments.json.value = as_json(call.args, indent=2) if call.args else ""
        self._list(call.function if call else "")
        self.arguments.aim_at(self.chosen, None, None, is_unread=True)
        self.arguments.to_json(strict=False)

    def edited(self, name: str) -> None:
        if self._contract.edited(name):
            self._reading.request()
        elif name == "function":
            self._aim()
            background(self.arguments.carry_over())
        else:
            self.arguments.edited(name)

    async def settle(self) -> None:
        await self._reading.done()

    def call(self) -> Invoke:
        with self._scope.refusing():
            if self.fault and not self.chosen:
                raise self.fault
            network, contract = self.target
            if not contract:
                raise Refused("Paste a contract id, or choose an alias.", "contract")
            if not self.chosen:
                raise Refused(f"{self.prompt}.", "function")
            call = Invoke(contract, self.chosen, self.arguments.read())
            self.arguments.amount.vouch_for(network, call, self._amount_token, is_unread=self.members is None)
        return call

    async def do_reread(self, _: str) -> None:
        self._scope.control("contract").focus()
        self._reading.request()

    async def do_switch_mode(self, _: str) -> None:
        with self._scope.refusing():
            await self.arguments.switch_mode()

    def _members_in(self, spec: dict[str, Any]) -> list[Member]:
        return list(spec["functions"])

    def _list(self, chosen: str) -> None:
        """A job's own function stays on the list when the spec cannot be read, or no longer has it."""
        names = dict.fromkeys([*(self.members or ()), *filter(None, [chosen])])
        prompt = "Choose a contract first" if self.members is None else self.prompt
        set_options(
            self._scope.part("function").element, [("", prompt), *zip(names, names, strict=True)], chosen
        )

    @property
    def _amount_token(self) -> Token | None:
        """While the contract cannot be read, it is as it last was."""
        if member := self.member:
            return next((input_["token"] for input_ in member["inputs"] if "token" in input_), None)
        return self._scope.editor.state.settings.token(*self.target) if takes_amount(self.chosen) else None

    def _aim(self) -> None:
        self.arguments.aim_at(self.chosen, self.member, self._amount_token, is_unread=self.members is None)
        self._changed()

    async def _read_spec(self) -> None:
        asked = is_in_play, target = self._is_in_play(), self.target
        self.members, self.token, self.fault = None, None, self._contract.typo()
        self._contract.show_hint()
        self._aim()
        if is_in_play and target.contract and not self.fault:
            self._scope.part("reading").text(f"Reading its {self.noun}s…")
            try:
                members, token = await self._describe(target)
                if asked != (self._is_in_play(), self.target):
                    return  # Whatever has changed has asked for another reading.
                self.members, self.token = members, token
            except Refused as refusal:
                self.fault = Refused(str(refusal), "network" if refusal.field == "network" else "contract")
            if asked == (self._is_in_play(), self.target):
                self._show_reading()
        self._list(self.chosen)
        self.arguments.to_json(strict=False)
        if self.members is not None:
            self._retarget(target, self.members)
        self._aim()
        await self.arguments.to_fields()

    async def _describe(self, target: Target) -> tuple[dict[str, Member], Token | None]:
        """A token's functions come with its decimals or not at all, so no amount is typed without them."""
        send = self._scope.editor.client.send
        spec = await send(DescribeContract(*target))
        is_token = any(function["name"] == "decimals" for function in spec["functions"])
        token = await send(GetToken(*target)) if is_token else None
        members = {member["name"]: member for member in self._members_in(spec)}
        for name in filter(takes_amount, members if token else ()):
            inputs = [
                each | {"token": token} if (each["name"], each["widget"]) == ("amount", "integer") else each
                for each in members[name]["inputs"]
            ]
            members[name] = {**members[name], "inputs": inputs}
        for name in members.keys() & GIVE_AMOUNTS if token else ():
            # Its doc would speak of units, which are not what is shown.
            members[name] = {**members[name], "doc": ""}
        return members, token

    def _retarget(self, new: Target, members: dict[str, Member]) -> None:
        """A call that the new contract does not take is set aside, until its own contract is chosen again."""
        old, function = self._chosen_for, self.chosen
        was, is_now = (_input_names(each.get(function)) for each in (self._members_there, members))
        self._chosen_for, self._members_there = new, members
        if old is None or old == new or (is_now is not None and was in (None, is_now)):
            return
        if function:
            self._set_aside[old] = function, self.arguments.json.value
            way_back = f"It comes back with {shortened(old.contract)}."
            self._scope.part("reading").text(f"{self.misfit.format(function)} {way_back}")
        restored, json = self._set_aside.pop(new, ("", ""))
        self.arguments.start_over(json)
        self._list(restored)

    def _show_reading(self) -> None:
        self._contract.show_hint()
        if self.fault is None:
            self._scope.part("reading").text("")
            return
        editor = self._scope.editor
        editor.mark(editor.control(self._scope.field(self.fault.field)), str(self.fault))
        self._scope.part("reread").set(hidden=False)


def _input_names(member: Member | None) -> set[str] | None:
    return None if member is None else {input_["name"] for input_ in member["inputs"]}
