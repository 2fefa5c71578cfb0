"""Trustlines and data entries, each of which raises its account's reserve."""

from stellar_sdk import xdr

from starwheel.host.sandbox.draft import Draft, load_account, spendable
from starwheel.host.sandbox.results import SUCCESS, Outcome
from starwheel.host.sandbox.settings import BASE_RESERVE

MAX_LIMIT = 2**63 - 1
MAX_SUBENTRIES = 1_000

_Type = xdr.LedgerEntryType
_AUTHORIZED = xdr.TrustLineFlags.AUTHORIZED_FLAG.value

AnyAsset = xdr.Asset | xdr.ChangeTrustAsset | xdr.TrustLineAsset


def issuer_of(asset: AnyAsset) -> xdr.AccountID | None:
    issued = asset.alpha_num4 or asset.alpha_num12
    return issued.issuer if issued else None


def change_trust(change: xdr.ChangeTrustOp, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    limit, line = change.limit.int64, _load_line(draft, source.account_id, change.line)
    if limit < (line.balance.int64 if line else 1):
        return Outcome("INVALID_LIMIT")
    if not limit:
        draft.remove(_line_key(source.account_id, change.line))
        return _count(source, -1, draft)
    issuer_id = issuer_of(change.line)
    if not (issuer := issuer_id and load_account(draft, issuer_id)):
        return Outcome("NO_ISSUER")
    if line:
        line.limit = change.limit
        _save_line(draft, line)
        return SUCCESS
    is_open = not issuer.flags.uint32 & xdr.AccountFlags.AUTH_REQUIRED_FLAG.value
    return open_line(source, change.line, draft, limit=limit, authorized=is_open)


def open_line(
    account: xdr.AccountEntry,
    asset: AnyAsset,
    draft: Draft,
    *,
    balance: int = 0,
    limit: int = MAX_LIMIT,
    authorized: bool = True,
) -> Outcome:
    if (outcome := _count(account, 1, draft)) == SUCCESS:
        amounts, flags = (xdr.Int64(balance), xdr.Int64(limit)), xdr.Uint32(_AUTHORIZED * authorized)
        line = xdr.TrustLineEntry(account.account_id, _held(asset), *amounts, flags, xdr.TrustLineEntryExt(0))
        _save_line(draft, line)
    return outcome


def pay(asset: xdr.Asset, source: xdr.AccountID, to: xdr.AccountID, amount: int, draft: Draft) -> Outcome:
    """An issuer has no trustline: what it pays is created, and what it is paid is destroyed."""
    for account, change, missing, frozen, out_of_range in (
        (to, amount, "NO_TRUST", "NOT_AUTHORIZED", "LINE_FULL"),
        (source, -amount, "SRC_NO_TRUST", "SRC_NOT_AUTHORIZED", "UNDERFUNDED"),
    ):
        if account == issuer_of(asset):
            continue
        if not (line := _load_line(draft, account, asset)):
            return Outcome(missing)
        if not line.flags.uint32 & _AUTHORIZED:
            return Outcome(frozen)
        if not 0 <= line.balance.int64 + change <= line.limit.int64:
            return Outcome(out_of_range)
        line.balance = xdr.Int64(line.balance.int64 + change)
        _save_line(draft, line)
    return SUCCESS


def manage_data(change: xdr.ManageDataOp, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    key = xdr.LedgerKey(
        _Type.DATA, data=xdr.LedgerKeyData(source.account_id, change.data_name)
    ).to_xdr_bytes()
    exists = draft.get(key) is not None
    if change.data_value is None:
        if not exists:
            return Outcome("NAME_NOT_FOUND")
        draft.remove(key)
        return _count(source, -1, draft)
    entry = xdr.DataEntry(source.account_id, change.data_name, change.data_value, xdr.DataEntryExt(0))
    draft.put(key, xdr.LedgerEntryData(_Type.DATA, data=entry).to_xdr_bytes())
    return SUCCESS if exists else _count(source, 1, draft)


def _count(account: xdr.AccountEntry, change: int, draft: Draft) -> Outcome:
    if account.num_sub_entries.uint32 + change > MAX_SUBENTRIES:
        return Outcome("opTOO_MANY_SUBENTRIES")
    if change > 0 and spendable(account) < BASE_RESERVE:
        return Outcome("LOW_RESERVE")
    account.num_sub_entries = xdr.Uint32(account.num_sub_entries.uint32 + change)
    draft.save(account)
    return SUCCESS


def _held(asset: AnyAsset) -> xdr.TrustLineAsset:
    return xdr.TrustLineAsset(asset.type, asset.alpha_num4, asset.alpha_num12)


def _line_key(account: xdr.AccountID, asset: AnyAsset) -> bytes:
    line = xdr.LedgerKeyTrustLine(account, _held(asset))
    return xdr.LedgerKey(_Type.TRUSTLINE, trust_line=line).to_xdr_bytes()


def _load_line(draft: Draft, account: xdr.AccountID, asset: AnyAsset) -> xdr.TrustLineEntry | None:
    entry = draft.get(_line_key(account, asset))
    return xdr.LedgerEntryData.from_xdr_bytes(entry.data).trust_line if entry else None


def _save_line(draft: Draft, line: xdr.TrustLineEntry) -> None:
    data = xdr.LedgerEntryData(_Type.TRUSTLINE, trust_line=line)
    draft.put(_line_key(line.account_id, line.asset), data.to_xdr_bytes())
