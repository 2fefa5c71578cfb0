"""The ledger entries that the submitter reads, and their keys in base64."""

from dataclasses import dataclass
from functools import lru_cache

from stellar_sdk import xdr
from stellar_sdk.address import Address
from stellar_sdk.strkey import StrKey

from starwheel.errors import Refused
from starwheel.soroban.rpc.replies import Entries

#: Half a lumen on testnet, mainnet and the sandbox. Fixed, so that no server decides what a channel gets.
BASE_RESERVE = 5_000_000
MINIMUM_BALANCE = 2 * BASE_RESERVE
MAX_KEYS = 200  # In one getLedgerEntries.


@dataclass(frozen=True, slots=True)
class Account:
    sequence: int
    balance: int
    spendable: int


@dataclass(frozen=True, slots=True)
class Trustline:
    authorized: bool
    spendable: int  # Without what is on offer.
    room: int  # Under its limit, without what its offers would buy.


@lru_cache(maxsize=1024)
def public_key(address: str) -> xdr.Uint256:
    if not StrKey.is_valid_ed25519_public_key(address):
        # The text is not quoted: it could be a secret seed pasted in the wrong place.
        raise Refused("That is not an account's address, which starts with G.", "address")
    return xdr.Uint256(StrKey.decode_ed25519_public_key(address))


@lru_cache(maxsize=1024)
def contract_address(contract: str) -> xdr.SCAddress:
    if not StrKey.is_valid_contract(contract):
        raise Refused("That is not a contract's address, which starts with C.", "contract")
    return Address(contract).to_xdr_sc_address()


def account_id(address: str) -> xdr.AccountID:
    return xdr.AccountID(xdr.PublicKey(xdr.PublicKeyType.PUBLIC_KEY_TYPE_ED25519, public_key(address)))


@lru_cache(maxsize=1024)
def account_key(address: str) -> str:
    account = xdr.LedgerKeyAccount(account_id(address))
    return xdr.LedgerKey(xdr.LedgerEntryType.ACCOUNT, account=account).to_xdr()


def trustline_key(address: str, asset: str) -> str:
    """`asset` is CODE:ISSUER."""
    code, _, issuer = asset.partition(":")
    if len(code) <= 4:
        short = xdr.AlphaNum4(xdr.AssetCode4(code.encode().ljust(4, b"\0")), account_id(issuer))
        held = xdr.TrustLineAsset(xdr.AssetType.ASSET_TYPE_CREDIT_ALPHANUM4, alpha_num4=short)
    else:
        long = xdr.AlphaNum12(xdr.AssetCode12(code.encode().ljust(12, b"\0")), account_id(issuer))
        held = xdr.TrustLineAsset(xdr.AssetType.ASSET_TYPE_CREDIT_ALPHANUM12, alpha_num12=long)
    line = xdr.LedgerKeyTrustLine(account_id(address), held)
    return xdr.LedgerKey(xdr.LedgerEntryType.TRUSTLINE, trust_line=line).to_xdr()


def account_data_key(address: str, name: bytes) -> str:
    data = xdr.LedgerKeyData(account_id(address), xdr.String64(name))
    return xdr.LedgerKey(xdr.LedgerEntryType.DATA, data=data).to_xdr()


def data_key(
    contract: xdr.SCAddress,
    key: xdr.SCVal,
    durability: xdr.ContractDataDurability = xdr.ContractDataDurability.PERSISTENT,
) -> str:
    data = xdr.LedgerKeyContractData(contract, key, durability)
    return xdr.LedgerKey(xdr.LedgerEntryType.CONTRACT_DATA, contract_data=data).to_xdr()


def instance_key(contract: str) -> str:
    return data_key(contract_address(contract), xdr.SCVal(xdr.SCValType.SCV_LEDGER_KEY_CONTRACT_INSTANCE))


def code_key(wasm_hash: bytes) -> str:
    code = xdr.LedgerKeyContractCode(xdr.Hash(wasm_hash))
    return xdr.LedgerKey(xdr.LedgerEntryType.CONTRACT_CODE, contract_code=code).to_xdr()


def setting_key(setting: xdr.ConfigSettingID) -> str:
    key = xdr.LedgerKeyConfigSetting(setting)
    return xdr.LedgerKey(xdr.LedgerEntryType.CONFIG_SETTING, config_setting=key).to_xdr()


def account_in(entries: Entries, address: str) -> Account | None:
    entry = entries.by_key.get(account_key(address))
    account = entry.data().account if entry else None
    if account is None:
        return None
    reserves, promised = account.num_sub_entries.uint32, 0
    if extension := account.ext.v1:
        promised = extension.liabilities.selling.int64
        if sponsorship := extension.ext.v2:
            reserves += sponsorship.num_sponsoring.uint32 - sponsorship.num_sponsored.uint32
    balance = account.balance.int64
    spendable = balance - MINIMUM_BALANCE - reserves * BASE_RESERVE - promised
    return Account(account.seq_num.sequence_number.int64, balance, max(spendable, 0))


def trustline_in(entries: Entries, key: str) -> Trustline | None:
    entry = entries.by_key.get(key)
    line = entry.data().trust_line if entry else None
    if line is None:
        return None
    balance, selling, buying = line.balance.int64, 0, 0
    if extension := line.ext.v1:
        selling, buying = extension.liabilities.selling.int64, extension.liabilities.buying.int64
    authorized = bool(line.flags.uint32 & xdr.TrustLineFlags.AUTHORIZED_FLAG)
    return Trustline(authorized, max(balance - selling, 0), max(line.limit.int64 - balance - buying, 0))
