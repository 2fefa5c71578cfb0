"""The Stellar Asset Contract's interface. It is built into the host, so there is no wasm to read it from.

Types and error numbers are those of soroban-env-host 30. Argument names follow the token interface, SEP-41.
"""

from starwheel.soroban.spec.model import ErrorCase, Function, Input, Interface, Scalar
from starwheel.soroban.spec.token_events import ASSET_EVENTS, FROM, HOLDER, LIVE_UNTIL, NEW_ADMIN

_AMOUNT = Input("amount", Scalar.I128, "In the smallest unit: 10000000 is one whole unit, such as 1 XLM.")
_TO = Input("to", Scalar.ADDRESS, "The recipient.")
_TO_MUXED = Input(
    "to", Scalar.MUXED_ADDRESS, "The recipient. A muxed address carries an id, as a memo would."
)
_SPENDER = Input("spender", Scalar.ADDRESS, "Who spends on the holder's behalf.")
_AUTHORIZE = Input("authorize", Scalar.BOOL, "True lets the holder use the asset; false freezes the balance.")
_TRUSTING = Input("addr", Scalar.ADDRESS, "The account that is to hold the asset.")


def _function(name: str, doc: str, *inputs: Input, returns: Scalar = Scalar.VOID) -> Function:
    return Function(name, doc, inputs, returns)


_FUNCTIONS = (
    _function("transfer", "Sends an amount. The holder authorizes it.", FROM, _TO_MUXED, _AMOUNT),
    _function("balance", "What a holder has, in the smallest unit.", HOLDER, returns=Scalar.I128),
    _function("approve", "Sets a spender's allowance, replacing any.", FROM, _SPENDER, _AMOUNT, LIVE_UNTIL),
    _function("allowance", "What a spender may still spend.", FROM, _SPENDER, returns=Scalar.I128),
    _function("transfer_from", "Sends an amount out of an allowance.", _SPENDER, FROM, _TO, _AMOUNT),
    _function("burn", "Destroys an amount. The holder authorizes it.", FROM, _AMOUNT),
    _function("burn_from", "Destroys an amount out of an allowance.", _SPENDER, FROM, _AMOUNT),
    _function("mint", "Creates an amount. Only the admin can.", _TO, _AMOUNT),
    _function("clawback", "Takes an amount back and destroys it. Only the admin can.", FROM, _AMOUNT),
    _function("authorized", "Whether a holder may use the asset.", HOLDER, returns=Scalar.BOOL),
    _function("set_authorized", "Freezes or frees a balance. Only the admin can.", HOLDER, _AUTHORIZE),
    _function("admin", "Who administers the asset.", returns=Scalar.ADDRESS),
    _function("set_admin", "Hands the asset to another admin. Only the admin can.", NEW_ADMIN),
    _function("trust", "Opens an account's trustline for the asset, if it has none.", _TRUSTING),
    _function("decimals", "How many digits of an amount are a fraction: 7.", returns=Scalar.U32),
    _function("name", 'The asset as CODE:ISSUER, or "native" for XLM.', returns=Scalar.STRING),
    _function("symbol", 'The asset\'s code, or "native" for XLM.', returns=Scalar.STRING),
)

_ERRORS = (
    (2, "OperationNotSupportedError", "this asset or address does not allow the operation"),
    (3, "AlreadyInitializedError", "the contract is set up already"),
    (4, "UnauthorizedError", "the caller may not do this"),
    (5, "AuthenticationError", "the signatures do not satisfy the account"),
    (6, "AccountMissingError", "the account does not exist"),
    (7, "AccountIsNotClassic", "the address is not a G account"),
    (8, "NegativeAmountError", "the amount is negative"),
    (9, "AllowanceError", "the allowance is too small, or its last ledger is out of range"),
    (10, "BalanceError", "the balance is too low, would pass its limit, or cannot be clawed back"),
    (11, "BalanceDeauthorizedError", "the issuer has not authorized this balance"),
    (12, "OverflowError", "the amount is too large"),
    (13, "TrustlineMissingError", "the account has no trustline for the asset"),
    (14, "InsufficientAccountReserve", "the account would hold less XLM than its reserve"),
    (15, "TooManyAccountSubentries", "the account has no room for another trustline"),
)

STELLAR_ASSET = Interface(
    functions={function.name: function for function in _FUNCTIONS},
    errors=[ErrorCase("ContractError", name, code, doc) for code, name, doc in _ERRORS],
    events=list(ASSET_EVENTS),
)
