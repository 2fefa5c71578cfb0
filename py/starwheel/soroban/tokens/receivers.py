"""Who on a list could not receive a token, from their ledger entries and with no simulation each."""

import asyncio

from stellar_sdk import scval, xdr

from starwheel import strkeys
from starwheel.model.reasons import Paying, Reason
from starwheel.model.tokens import MAX_UNITS, Token
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.replies import Entries
from starwheel.soroban.tokens.contract import TokenContract, fields_of

_BATCH = ledger.MAX_KEYS // 3  # An account, its trustline and its wish for a memo.
_READERS = 4
_MEMO_REQUIRED = b"config.memo_required"  # SEP-29


class Receivers:
    """Checks one list."""

    def __init__(self, contract: TokenContract, token: Token, holder: str, signer: str) -> None:
        self._contract = contract
        self._token = token
        self._from_allowance = holder != signer
        self._barred = {
            contract.issuer: Paying.IS_THE_ISSUER(),
            contract.id: Paying.IS_THE_TOKEN(),
            holder: Paying.IS_THE_PAYER(),
        }
        self._room: dict[str, int] = {}
        self._need_memos: set[str] = set()

    async def obstacles(self, sums: list[tuple[str, int]]) -> dict[int, Reason]:
        accounts = [strkeys.unmuxed(to) for to, _ in sums]
        unread = [each for each in dict.fromkeys(accounts) if each not in self._barred]
        await asyncio.gather(*(self._read(unread) for _ in range(_READERS)))
        no_ids = await self._why_no_ids() if any(to.startswith("M") for to, _ in sums) else None
        found = {}
        for position, (account, (to, units)) in enumerate(zip(accounts, sums, strict=True)):
            if obstacle := self._obstacle(account, units, no_ids, is_muxed=to != account):
                found[position] = obstacle
            else:
                self._room[account] -= units
        return found

    def _obstacle(self, account: str, units: int, no_ids: Reason | None, *, is_muxed: bool) -> Reason | None:
        if account in self._barred:
            return self._barred[account]
        if is_muxed and no_ids:
            return no_ids
        if not is_muxed and account in self._need_memos:
            return Paying.NEEDS_MEMO()
        room = self._room[account]
        return Paying.OVER_LIMIT(room=self._token.shown(room)) if units > room else None

    async def _why_no_ids(self) -> Reason | None:
        contract = self._contract
        spec = await contract.specs.of(contract.node, contract.id)
        if self._from_allowance:
            return None if spec.takes_muxed("transfer_from", 2) else Paying.MUXED_FROM_ALLOWANCE()
        return (
            None if spec.takes_muxed("transfer", 1) else Paying.MUXED_UNSUPPORTED(symbol=self._token.symbol)
        )

    async def _read(self, unread: list[str]) -> None:
        """Several readers share the list. One that fails empties it, which stops the others."""
        while batch := unread[-_BATCH:]:
            del unread[-_BATCH:]
            try:
                await self._read_batch(batch)
            except BaseException:
                unread.clear()
                raise

    async def _read_batch(self, addresses: list[str]) -> None:
        keys, issuer = {address: self._keys_of(address) for address in addresses}, self._contract.issuer
        wanted = [key for each in keys.values() for key in each if key]
        if issuer:
            wanted.append(ledger.account_key(issuer))
        found = await self._contract.node.rpc.entries(wanted)
        for address, (own, balance, memo) in keys.items():
            is_account = address.startswith("G")
            self._room[address] = MAX_UNITS
            if own not in found.by_key:
                self._barred[address] = Paying.NO_ACCOUNT() if is_account else Paying.NO_CONTRACT()
            elif balance:
                (self._note_trustline if is_account else self._note_balance)(address, found, balance)
            if memo in found.by_key and (wish := found.by_key[memo].data().data):
                self._need_memos |= {address} if wish.data_value.data_value == b"1" else set()

    def _keys_of(self, address: str) -> tuple[str, str, str]:
        """Its own entry, its balance of an issued asset, and its wish for a memo. Empty if it has none."""
        contract, balance = self._contract, ""
        if address.startswith("G"):
            balance = contract.issuer and ledger.trustline_key(address, contract.asset)
            return ledger.account_key(address), balance, ledger.account_data_key(address, _MEMO_REQUIRED)
        if contract.issuer:
            name = scval.to_vec([scval.to_symbol("Balance"), scval.to_address(address)])
            balance = ledger.data_key(ledger.contract_address(contract.id), name)
        return ledger.instance_key(address), balance, ""

    def _note_trustline(self, address: str, found: Entries, key: str) -> None:
        if (line := ledger.trustline_in(found, key)) is None:
            self._barred[address] = Paying.NO_TRUSTLINE(symbol=self._token.symbol)
        elif not line.authorized:
            self._barred[address] = Paying.NOT_AUTHORIZED(symbol=self._token.symbol)
        else:
            self._room[address] = line.room

    def _note_balance(self, address: str, found: Entries, key: str) -> None:
        """A contract that has never held the asset may, unless its issuer vets each holder."""
        if entry := found.by_key.get(key):
            authorized = fields_of(entry.data()).get("authorized") == scval.to_bool(True)
        else:
            entry = found.by_key.get(ledger.account_key(self._contract.issuer))
            issuer = entry.data().account if entry else None
            authorized = issuer is not None and not issuer.flags.uint32 & xdr.AccountFlags.AUTH_REQUIRED_FLAG
        if not authorized:
            self._barred[address] = Paying.NOT_AUTHORIZED(symbol=self._token.symbol)
