"""Changes to ledger entries that may yet be thrown away, and accounts read and written through them."""

from hashlib import sha256

from stellar_sdk import xdr

from starwheel.host.sandbox.settings import BASE_RESERVE, MINIMUM_BALANCE
from starwheel.host.sandbox.store import Entries, Entry

Change = xdr.LedgerEntryChangeType


class Draft:
    """The entries of `base` as ledger `sequence` is changing them."""

    def __init__(self, base: Entries, sequence: int) -> None:
        self.sequence = sequence
        self.changes: dict[bytes, Entry | None] = {}
        self._base = base

    def get(self, key: bytes) -> Entry | None:
        return self.changes[key] if key in self.changes else self._base.get(key)

    def put(self, key: bytes, data: bytes) -> None:
        old = self.get(key)
        self.changes[key] = Entry(data, self.sequence, old.live_until if old else None)

    def remove(self, key: bytes) -> None:
        self.changes[key] = None

    def keep_until(self, key: bytes, live_until: int) -> None:
        entry = self.get(key)
        assert entry
        self.changes[key] = entry._replace(live_until=live_until)

    def save(self, account: xdr.AccountEntry) -> None:
        data = xdr.LedgerEntryData(xdr.LedgerEntryType.ACCOUNT, account=account)
        self.put(account_key(account.account_id), data.to_xdr_bytes())

    def nested(self) -> "Draft":
        return Draft(self, self.sequence)

    def adopt(self, nested: "Draft") -> xdr.LedgerEntryChanges:
        """Take over a nested draft's changes, and describe them as transaction meta does."""
        described = []
        for key, new in nested.changes.items():
            described += self._describe(key, self.get(key), new)
        self.changes |= nested.changes
        return xdr.LedgerEntryChanges(described)

    def _describe(self, key: bytes, old: Entry | None, new: Entry | None) -> list[xdr.LedgerEntryChange]:
        changes = []
        for (part, before), (_, after) in zip(_parts(key, old), _parts(key, new), strict=True):
            if old and not old.is_live(self.sequence) and after:
                changes.append(xdr.LedgerEntryChange(Change.LEDGER_ENTRY_RESTORED, restored=after))
            elif before is None and after:
                changes.append(xdr.LedgerEntryChange(Change.LEDGER_ENTRY_CREATED, created=after))
            elif before and not (after and after.data == before.data):
                changes.append(xdr.LedgerEntryChange(Change.LEDGER_ENTRY_STATE, state=before))
                changes.append(
                    xdr.LedgerEntryChange(Change.LEDGER_ENTRY_UPDATED, updated=after)
                    if after
                    else xdr.LedgerEntryChange(Change.LEDGER_ENTRY_REMOVED, removed=part)
                )
        return changes


def _parts(key: bytes, entry: Entry | None) -> list[tuple[xdr.LedgerKey, xdr.LedgerEntry | None]]:
    """On a network, an entry's lifetime is a second entry."""
    key_hash = xdr.Hash(sha256(key).digest())
    data = lifetime = None
    if entry:
        modified, ext = xdr.Uint32(entry.modified), xdr.LedgerEntryExt(0)
        data = xdr.LedgerEntry(modified, xdr.LedgerEntryData.from_xdr_bytes(entry.data), ext)
        if entry.live_until is not None:
            ttl = xdr.TTLEntry(key_hash, xdr.Uint32(entry.live_until))
            lifetime = xdr.LedgerEntry(modified, xdr.LedgerEntryData(xdr.LedgerEntryType.TTL, ttl=ttl), ext)
    lifetime_key = xdr.LedgerKey(xdr.LedgerEntryType.TTL, ttl=xdr.LedgerKeyTtl(key_hash))
    return [(xdr.LedgerKey.from_xdr_bytes(key), data), (lifetime_key, lifetime)]


def account_key(account_id: xdr.AccountID) -> bytes:
    return xdr.LedgerKey(xdr.LedgerEntryType.ACCOUNT, account=xdr.LedgerKeyAccount(account_id)).to_xdr_bytes()


def load_account(entries: Entries, account_id: xdr.AccountID) -> xdr.AccountEntry | None:
    entry = entries.get(account_key(account_id))
    return xdr.LedgerEntryData.from_xdr_bytes(entry.data).account if entry else None


def spendable(account: xdr.AccountEntry) -> int:
    return account.balance.int64 - MINIMUM_BALANCE - account.num_sub_entries.uint32 * BASE_RESERVE


def new_account(account_id: xdr.AccountID, balance: int, ledger: int) -> xdr.AccountEntry:
    return xdr.AccountEntry(
        account_id=account_id,
        balance=xdr.Int64(balance),
        seq_num=xdr.SequenceNumber(xdr.Int64(ledger << 32)),
        num_sub_entries=xdr.Uint32(0),
        inflation_dest=None,
        flags=xdr.Uint32(0),
        home_domain=xdr.String32(b""),
        thresholds=xdr.Thresholds(bytes([1, 0, 0, 0])),
        signers=[],
        ext=xdr.AccountEntryExt(0),
    )
