"""Who may come in. Storage holds only the hashes of secrets, which are too random to need a slow hash.

| Key in `access` | Record                                                   |
| token HASH      | a `Token`                                                |
| session HASH    | a `Pass`, whose secret is a browser's cookie             |
| code HASH       | a `Pass`, whose secret is in a sign-in link              |
| address         | where links lead. It is there from the first start on    |
"""

import asyncio
import logging
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, get_args

from starwheel.errors import Refused, StorageFailed
from starwheel.model.audit import Caller
from starwheel.model.checks import check_name
from starwheel.model.codec import decode, encode
from starwheel.model.reasons import Did, Reason
from starwheel.ports import Change, commit
from starwheel.schedules.instants import DAY, MINUTE
from starwheel.schedules.wording import quoted
from starwheel.service.home import AT_START, Service
from starwheel.service.web.tokens import Role, Token, new_secret

PassKind = Literal["session", "code"]

LIFE_MS: dict[PassKind, int] = {"session": 7 * DAY, "code": 15 * MINUTE}
MAX_TOKENS = 100
MAX_PASSES = 50  # Of each kind for each token, so that nobody can push out another's. The oldest goes.

_EXPIRY_CHECK_S = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Pass:
    """Stands in for a token, for a while."""

    token: str  # Its key.
    until: int


@dataclass(frozen=True, slots=True)
class Grant:
    """What a secret has opened."""

    token: Token
    token_key: str
    session_key: str = ""

    @property
    def caller(self) -> Caller:
        return Caller(self.token.name, self.token.role == "operator")


class Access:
    @classmethod
    async def open(cls, service: Service) -> "Access":
        access = cls(service)
        for key, text in (await service.surroundings.storage.read("access")).items():
            access._remember(key, text)
        return access

    def __init__(self, service: Service) -> None:
        self._leader = service.leader
        self._storage = service.surroundings.storage
        self._clock = service.surroundings.clock
        self._tokens: dict[str, Token] = {}
        self._passes: dict[str, Pass] = {}
        self._address = ""
        self._changed = asyncio.Event()
        self._one_at_a_time = asyncio.Lock()

    async def start(self, address: str, hand_out: Callable[[str, str], None]) -> None:
        """The first tokens are handed out before they are stored, so after a crash they are made anew."""
        if self._address:
            await self._change_now({"address": encode(address)} if address != self._address else {})
            return
        first = {role: new_secret() for role in get_args(Role) if not self._key_of(role)}
        for role, secret in first.items():
            hand_out(role, secret)
        tokens = {_key("token", first[role]): encode(Token(role, role, self._clock())) for role in first}
        deeds = [Did.ADDED_TOKEN(name=role, role=role) for role in first]
        await self._change(tokens | {"address": encode(address)}, AT_START, deeds)

    # Tokens

    def tokens(self) -> list[Token]:
        return sorted(self._tokens.values(), key=lambda token: token.name)

    async def add(self, name: str, role: Role, caller: Caller) -> str:
        """Returns its secret, for the only time."""
        async with self._one_at_a_time:
            if self._key_of(check_name(name)):
                raise Refused(f"There is a token {quoted(name)} already.", "name")
            if len(self._tokens) >= MAX_TOKENS:
                raise Refused(f"A service has at most {MAX_TOKENS} tokens. Revoke one first.")
            secret = new_secret()
            record = encode(Token(name, role, self._clock()))
            await self._change(
                {_key("token", secret): record}, caller, [Did.ADDED_TOKEN(name=name, role=role)]
            )
            return secret

    async def revoke(self, name: str, caller: Caller) -> None:
        async with self._one_at_a_time:
            if not (token_key := self._key_of(name)):
                raise Refused(f"There is no token {quoted(name)}.", "name")
            its_passes = [key for key, each in self._passes.items() if each.token == token_key]
            await self._change(
                dict.fromkeys([token_key, *its_passes]), caller, [Did.REVOKED_TOKEN(name=name)]
            )

    def by_token(self, secret: str) -> Grant | None:
        return self._grant(_key("token", secret))

    def by_name(self, name: str) -> Grant | None:
        return self._grant(self._key_of(name))

    # Sessions and sign-in links

    def by_session(self, secret: str) -> Grant | None:
        key = _key("session", secret)
        return self._grant(self._passes[key].token, key) if self._is_valid(key) else None

    async def by_code(self, secret: str) -> Grant | None:
        """Uses it up."""
        if not self._is_valid(key := _key("code", secret)):
            return None
        token_key = self._passes[key].token
        await self._change_now({key: None})
        return self._grant(token_key)

    async def link(self, grant: Grant) -> str:
        if not self._address:
            raise Refused("This service has never run, so it has no address yet. Start it first.")
        return f"{self._address}/sign-in?code={await self._issue('code', grant)}"

    async def begin_session(self, grant: Grant) -> str:
        return await self._issue("session", grant)

    async def end_session(self, grant: Grant) -> None:
        await self._change_now({grant.session_key: None} if grant.session_key else {})

    def holds(self, grant: Grant) -> bool:
        return grant.token_key in self._tokens and (
            not grant.session_key or self._is_valid(grant.session_key)
        )

    async def ended(self, grant: Grant) -> None:
        while self.holds(grant):
            with suppress(TimeoutError):
                async with asyncio.timeout(_EXPIRY_CHECK_S):
                    await self._changed.wait()

    async def _issue(self, kind: PassKind, grant: Grant) -> str:
        secret, passes = secrets.token_hex(32), self._passes
        alike = [key for key in passes if key.startswith(kind) and passes[key].token == grant.token_key]
        alike.sort(key=lambda key: passes[key].until, reverse=True)
        gone = [key for key in passes if not self._is_valid(key)] + alike[MAX_PASSES - 1 :]
        issued = Pass(grant.token_key, self._clock() + LIFE_MS[kind])
        await self._change_now({**dict.fromkeys(gone), _key(kind, secret): encode(issued)})
        return secret

    def _is_valid(self, key: str) -> bool:
        return key in self._passes and self._clock() < self._passes[key].until

    def _grant(self, token_key: str, session_key: str = "") -> Grant | None:
        return Grant(self._tokens[token_key], token_key, session_key) if token_key in self._tokens else None

    def _key_of(self, name: str) -> str:
        return next((key for key, token in self._tokens.items() if token.name == name), "")

    # Storage

    async def _change(self, records: Mapping[str, str | None], caller: Caller, deeds: list[Reason]) -> None:
        """It counts once it is stored."""
        try:
            await self._store(records, *(self._leader.audit.entry(caller.name, deed) for deed in deeds))
        except StorageFailed as failure:
            raise StorageFailed(
                f"The tokens are as they were, since nothing can be saved: {failure}"
            ) from None
        for key, text in records.items():
            self._remember(key, text)

    async def _change_now(self, records: Mapping[str, str | None]) -> None:
        """It counts at once, since a full disk is just when the operator must be able to sign in."""
        for key, text in records.items():
            self._remember(key, text)
        try:
            await self._store(records)
        except StorageFailed as failure:
            log.warning("A change to who is signed in holds only until the next start: %s", failure)

    async def _store(self, records: Mapping[str, str | None], *together: Change) -> None:
        changes = [Change("access", key, text) for key, text in records.items()]
        await commit(self._storage, [*changes, *together])

    def _remember(self, key: str, text: str | None) -> None:
        if text is None:
            self._tokens.pop(key, None)
            self._passes.pop(key, None)
            self._changed.set()
            self._changed = asyncio.Event()
        elif key == "address":
            self._address = decode(text, str)
        elif key.startswith("token"):
            self._tokens[key] = decode(text, Token)
        else:
            self._passes[key] = decode(text, Pass)


def _key(kind: Literal["token", PassKind], secret: str) -> str:
    return f"{kind} {sha256(secret.encode(errors='replace')).hexdigest()}"
