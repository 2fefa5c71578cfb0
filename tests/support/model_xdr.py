"""The XDR that the model network reads and writes. It shares no code with the submitter."""

from dataclasses import dataclass
from functools import cache, lru_cache
from hashlib import sha256

from stellar_sdk import Address, SorobanDataBuilder, scval, xdr

_Code = xdr.TransactionResultCode
_Kind = xdr.LedgerEntryType


@dataclass
class Transaction:
    envelope: str
    hash: str
    inner_hash: str
    source: bytes
    payer: bytes
    sequence: int
    min_time: int
    max_time: int
    fee: int
    bid: int
    needs: set  # Each key that must sign, with the hash that it must sign.
    signatures: set
    invocation: xdr.InvokeContractArgs | None
    auth: list
    call: tuple | None  # The function's name, and its arguments.
    creates: list
    merges: list
    resource_fee: int
    writes: list  # The keys of its footprint.


@lru_cache(maxsize=512)
def read_envelope(text, passphrase):
    envelope = xdr.TransactionEnvelope.from_xdr(text)
    bump = envelope.fee_bump
    inner = bump.tx.inner_tx.v1 if bump else envelope.v1
    tx, bounds = inner.tx, inner.tx.cond.time_bounds
    source = tx.source_account.ed25519.uint256
    payer = bump.tx.fee_source.ed25519.uint256 if bump else source
    inner_hash = _hash(passphrase, xdr.EnvelopeType.ENVELOPE_TYPE_TX, tx)
    outer_hash = _hash(passphrase, envelope.type, bump.tx) if bump else inner_hash
    actors = [operation.source_account.ed25519.uint256 for operation in tx.operations]
    bodies = [operation.body for operation in tx.operations]
    invoke = bodies[0].invoke_host_function_op
    invocation = invoke and invoke.host_function.invoke_contract
    fee = bump.tx.fee.int64 if bump else tx.fee.uint32
    resource_fee = tx.ext.soroban_data.resource_fee.int64 if tx.ext.v else 0
    return Transaction(
        envelope=text,
        hash=outer_hash.hex(),
        inner_hash=inner_hash.hex(),
        source=source,
        payer=payer,
        sequence=tx.seq_num.sequence_number.int64,
        min_time=bounds.min_time.time_point.uint64 if bounds else 0,
        max_time=bounds.max_time.time_point.uint64 if bounds else 0,
        fee=fee,
        bid=(fee - resource_fee) // (len(bodies) + bool(bump)),
        needs={(key, inner_hash) for key in (source, *actors)} | {(payer, outer_hash)},
        signatures={
            each.signature.signature for each in inner.signatures + (bump.signatures if bump else [])
        },
        resource_fee=resource_fee,
        writes=[key.to_xdr() for key in tx.ext.soroban_data.resources.footprint.read_write]
        if tx.ext.v
        else [],
        invocation=invocation,
        auth=invoke.auth if invoke else [],
        call=invocation
        and (invocation.function_name.sc_symbol.decode(), tuple(map(scval.to_native, invocation.args))),
        creates=[
            (create.destination.account_id.ed25519.uint256, create.starting_balance.int64)
            for body in bodies
            if (create := body.create_account_op)
        ],
        merges=[
            (actor, body.destination.ed25519.uint256)
            for actor, body in zip(actors, bodies, strict=True)
            if body.destination
        ],
    )


def _hash(passphrase, kind, transaction):
    return sha256(
        sha256(passphrase.encode()).digest() + kind.to_xdr_bytes() + transaction.to_xdr_bytes()
    ).digest()


@cache
def account_of(key):
    account = xdr.LedgerKey.from_xdr(key).account
    return account and account.account_id.account_id.ed25519.uint256


@lru_cache(maxsize=512)
def account_entry(public, sequence, balance):
    entry = xdr.AccountEntry(
        account_id=xdr.AccountID(
            xdr.PublicKey(xdr.PublicKeyType.PUBLIC_KEY_TYPE_ED25519, xdr.Uint256(public))
        ),
        balance=xdr.Int64(balance),
        seq_num=xdr.SequenceNumber(xdr.Int64(sequence)),
        num_sub_entries=xdr.Uint32(0),
        inflation_dest=None,
        flags=xdr.Uint32(0),
        home_domain=xdr.String32(b""),
        thresholds=xdr.Thresholds(bytes([1, 0, 0, 0])),
        signers=[],
        ext=xdr.AccountEntryExt(0),
    )
    return xdr.LedgerEntryData(_Kind.ACCOUNT, account=entry).to_xdr()


def data_entry(contract, key, value):
    """A persistent entry's key and data."""
    address, durability = Address(contract).to_xdr_sc_address(), xdr.ContractDataDurability.PERSISTENT
    ledger_key = xdr.LedgerKeyContractData(address, key, durability)
    data = xdr.ContractDataEntry(xdr.ExtensionPoint(0), address, key, durability, value)
    return (
        xdr.LedgerKey(_Kind.CONTRACT_DATA, contract_data=ledger_key).to_xdr(),
        xdr.LedgerEntryData(_Kind.CONTRACT_DATA, contract_data=data).to_xdr(),
    )


def instance_entry(contract, executable):
    instance = xdr.SCVal(
        xdr.SCValType.SCV_CONTRACT_INSTANCE, instance=xdr.SCContractInstance(executable, None)
    )
    return data_entry(contract, xdr.SCVal(xdr.SCValType.SCV_LEDGER_KEY_CONTRACT_INSTANCE), instance)


def contract_entries(contract, wasm):
    digest = xdr.Hash(sha256(wasm).digest())
    executable = xdr.ContractExecutable(xdr.ContractExecutableType.CONTRACT_EXECUTABLE_WASM, digest)
    key = xdr.LedgerKey(_Kind.CONTRACT_CODE, contract_code=xdr.LedgerKeyContractCode(digest))
    code = xdr.ContractCodeEntry(xdr.ContractCodeEntryExt(0), digest, wasm)
    data = xdr.LedgerEntryData(_Kind.CONTRACT_CODE, contract_code=code)
    return dict([instance_entry(contract, executable), (key.to_xdr(), data.to_xdr())])


def signed_entry(entry, passphrase):
    """The nonce's key, the last ledger, the key that must sign with what it must sign, and the signature."""
    named = entry.credentials.address
    key = xdr.SCVal(xdr.SCValType.SCV_LEDGER_KEY_NONCE, nonce_key=xdr.SCNonceKey(named.nonce))
    data = xdr.LedgerKeyContractData(named.address, key, xdr.ContractDataDurability.TEMPORARY)
    parts = (
        xdr.EnvelopeType.ENVELOPE_TYPE_SOROBAN_AUTHORIZATION.to_xdr_bytes(),
        sha256(passphrase.encode()).digest(),
    )
    signed = named.nonce, named.signature_expiration_ledger, entry.root_invocation
    payload = sha256(b"".join([*parts, *(part.to_xdr_bytes() for part in signed)])).digest()
    return (
        xdr.LedgerKey(_Kind.CONTRACT_DATA, contract_data=data).to_xdr(),
        named.signature_expiration_ledger.uint32,
        (named.address.account_id.account_id.ed25519.uint256, payload),
        scval.to_native(named.signature)[0]["signature"],
    )


@cache
def archival_setting(temporary_ttl):
    """Its key and data."""
    which = xdr.ConfigSettingID.CONFIG_SETTING_STATE_ARCHIVAL
    ttls = map(xdr.Uint32, (3_110_400, temporary_ttl, 2_073_600))
    settings = xdr.StateArchivalSettings(*ttls, xdr.Int64(1), xdr.Int64(1), *[xdr.Uint32(1)] * 5)
    entry = xdr.ConfigSettingEntry(which, state_archival_settings=settings)
    return (
        xdr.LedgerKey(_Kind.CONFIG_SETTING, config_setting=xdr.LedgerKeyConfigSetting(which)).to_xdr(),
        xdr.LedgerEntryData(_Kind.CONFIG_SETTING, config_setting=entry).to_xdr(),
    )


def invocation_tree(call, *sub_calls):
    kind = xdr.SorobanAuthorizedFunctionType.SOROBAN_AUTHORIZED_FUNCTION_TYPE_CONTRACT_FN
    inner = [invocation_tree(sub_call) for sub_call in sub_calls]
    return xdr.SorobanAuthorizedInvocation(xdr.SorobanAuthorizedFunction(kind, call), inner)


def authorization(call, *sub_calls, credentials=None):
    source = xdr.SorobanCredentials(xdr.SorobanCredentialsType.SOROBAN_CREDENTIALS_SOURCE_ACCOUNT)
    return xdr.SorobanAuthorizationEntry(credentials or source, invocation_tree(call, *sub_calls)).to_xdr()


@cache
def transaction_data(resource_fee):
    return SorobanDataBuilder().set_resource_fee(resource_fee).build().to_xdr()


@cache
def u32(number):
    return scval.to_uint32(number).to_xdr()


@cache
def refusal(code, fee=0):
    if code.startswith("op"):
        operation = xdr.OperationResult(xdr.OperationResultCode[code])
        return _result(fee, xdr.TransactionResultResult(_Code.txFAILED, results=[operation]))
    return _result(fee, xdr.TransactionResultResult(_Code[code]))


@lru_cache(typed=True)
def result(fee, failure):
    if failure is None:
        return _result(fee, xdr.TransactionResultResult(_Code.txSUCCESS, results=[]))
    name, arm, shape = {
        xdr.InvokeHostFunctionResultCode: (
            "INVOKE_HOST_FUNCTION",
            "invoke_host_function",
            xdr.InvokeHostFunctionResult,
        ),
        xdr.CreateAccountResultCode: ("CREATE_ACCOUNT", "create_account", xdr.CreateAccountResult),
        xdr.AccountMergeResultCode: ("ACCOUNT_MERGE", "account_merge", xdr.AccountMergeResult),
    }[type(failure)]
    detail = xdr.OperationResultTr(xdr.OperationType[name], **{f"{arm}_result": shape(failure)})
    operation = xdr.OperationResult(xdr.OperationResultCode.opINNER, detail)
    return _result(fee, xdr.TransactionResultResult(_Code.txFAILED, results=[operation]))


def _result(fee, verdict):
    return xdr.TransactionResult(xdr.Int64(fee), verdict, xdr.TransactionResultExt(0)).to_xdr()


def meta(value, events=()):
    """Each event is a contract, topics and data."""
    kind, nothing = xdr.ContractEventType.CONTRACT, xdr.ExtensionPoint(0)
    emitted = [
        xdr.ContractEvent(
            nothing,
            Address(contract).to_xdr_sc_address().contract_id,
            kind,
            xdr.ContractEventBody(0, xdr.ContractEventV0(topics, data)),
        )
        for contract, topics, data in events
    ]
    returned = value and xdr.SorobanTransactionMetaV2(
        xdr.SorobanTransactionMetaExt(0), scval.to_uint32(value)
    )
    unchanged = xdr.LedgerEntryChanges([])
    operations = [xdr.OperationMetaV2(nothing, unchanged, emitted)]
    body = xdr.TransactionMetaV4(nothing, unchanged, operations, unchanged, returned, [], [])
    return xdr.TransactionMeta(4, v4=body).to_xdr()
