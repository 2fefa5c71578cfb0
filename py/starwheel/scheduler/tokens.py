"""Reads what a token says of itself into the settings, so that any amount can be shown at once."""

from starwheel.errors import Refused
from starwheel.model.call import Call
from starwheel.model.payments import token_named_by, tokens_read_by
from starwheel.model.reasons import Fault, Paying, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.tokens import Token, is_asset
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.ports import Surveying
from starwheel.scheduler.state import SchedulerState

MAX_KNOWN = 200  # On one network. Beyond that, the first to be learnt is forgotten.
_AFTER_OUTAGE_MS, _AFTER_REFUSAL_MS = 2_000, 60_000  # Until a job or a call may make it ask again.


class Tokens:
    def __init__(
        self, state: SchedulerState, writer: Writer, background: Background, surveyor: Surveying
    ) -> None:
        self._state = state
        self._writer = writer
        self._background = background
        self._surveyor = surveyor
        self._asked: set[tuple[str, str]] = set()

    async def read(self, network: str, name: str) -> Token | None:
        """Afresh, since an upgrade can change its decimals. None if that contract is no token."""
        settings = self._state.settings
        try:
            token = await self._surveyor.token(
                self._state.endpoint(network), settings.contract(network, name)
            )
        except Refused as refusal:
            if is_asset(name) and reason_of(refusal).code is Fault.NO_CONTRACT:
                raise Refused(Paying.NOT_DEPLOYED(asset=name, network=network), "contract") from None
            raise
        if token and token != settings.token(network, name):
            known = settings.tokens.setdefault(network, {})
            known[token.contract] = token
            if len(known) > MAX_KNOWN:
                del known[next(iter(known))]
            self._writer.save_setting("settings")
        return token

    async def require(self, network: str, name: str) -> Token:
        if token := await self.read(network, name):
            return token
        raise Refused(Paying.NOT_A_TOKEN(contract=name), "contract")

    def notice_job(self, job: LiveJob) -> None:
        for name in filter(None, [token_named_by(job.definition.action), *tokens_read_by(job.definition)]):
            self._notice(job.definition.payer.network, name)

    def notice_call(self, call: Call) -> None:
        if name := token_named_by(call.operation):
            self._notice(call.payer.network, name)

    def _notice(self, network: str, name: str) -> None:
        """Something takes that contract for a token."""
        if (network, name) not in self._asked and not self._state.settings.token(network, name):
            self._asked.add((network, name))
            self._background.spawn(self._learn(network, name))

    async def _learn(self, network: str, name: str) -> None:
        try:
            await self.read(network, name)
        except Refused as refusal:
            rest_ms = _AFTER_OUTAGE_MS if is_outage(reason_of(refusal)) else _AFTER_REFUSAL_MS
            self._background.after(rest_ms, lambda: self._asked.discard((network, name)))
