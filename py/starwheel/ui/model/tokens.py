"""Finds out which contracts are tokens, for a screen that is about to show their amounts."""

from collections.abc import Iterable
from contextlib import suppress

from starwheel.api import Client
from starwheel.api.queries import GetToken
from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.payments import token_named_by
from starwheel.model.tokens import Token

_MOST_ASKED = 20  # At a time, since public servers limit requests.


class TokenLookup:
    """It keeps the answers, which a follower's settings get only a moment later."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._answers: dict[tuple[str, str], Token | None] = {}

    def get(self, network: str, name: str) -> Token | None:
        return self._client.state.settings.token(network, name) or self._answers.get((network, name))

    def of(self, job: Definition) -> Token | None:
        name = token_named_by(job.action)
        return self.get(job.payer.network, name) if name else None

    async def learn(self, names: Iterable[tuple[str, str]]) -> bool:
        """Of these networks' contracts. Whether any is a token that was not known before."""
        unknown = [each for each in dict.fromkeys(names) if each[1] and not self.get(*each)][:_MOST_ASKED]
        for each in unknown:
            with suppress(Refused):  # Its amounts are then shown as units, and called so.
                self._answers[each] = await self._client.send(GetToken(*each))
        return any(self.get(*each) for each in unknown)
