"""A model of a Stellar network and its RPC servers, for virtual time and injected faults.

It reads real envelopes and follows stellar-core's rules for sequence numbers, time bounds, the queue and
bans. CONTRACT has the example meter's spec. TOKEN is the native asset's, whose transfers emit but move
nothing. It keeps no task: ledgers close when somebody looks.

    network = ModelNetwork(clock)
    keys = ModelKeys()
    network.create_account(address := keys.add(b"operator"))
    submitter = Submitter(network, keys, MemoryStorage(), clock)
"""

import asyncio
import json
import random
from collections import Counter
from dataclasses import dataclass
from functools import cache
from hashlib import sha256, sha512
from pathlib import Path

import pysoroban
from stellar_sdk import Address, Asset, StrKey, scval, xdr

from starwheel.model.call import Endpoint
from starwheel.soroban.ports import KeyUnavailable
from support import model_xdr as wire
from support.model_events import EventLog

PASSPHRASE = "Model network"
API_KEY = "k3y-0f-the-pr0vider"
NETWORK = Endpoint("model", f"https://rpc.invalid/v1/{API_KEY}", PASSPHRASE)
CONTRACT = StrKey.encode_contract(sha256(b"model meter").digest())
TOKEN = Asset.native().contract_id(PASSPHRASE)
XLM = 10_000_000
RESOURCE_FEE = 50_000
REFUND = 7_000

DROP_AFTER_LEDGERS = 4
BAN_LEDGERS = 10
HEALTHY_LAG_S = 30


@dataclass
class Faults:
    """Chances, per request unless noted."""

    lost_request: float = 0
    late_request: float = 0  # No reply, and a send arrives up to two minutes later.
    lost_reply: float = 0
    overload: float = 0  # 429, 5xx, a JSON-RPC error or a proxy's page, before or after the work is done.
    lagging_node: float = 0  # A second node answers. It falls behind, and catches up mid-request.
    left_out: float = 0  # Per transaction: it waits in the queue until it is dropped and banned.
    stale_simulation: float = 0  # Per transaction: it lands as FAILED.
    stranger_bump: float = 0  # Per transaction: it lands inside somebody else's fee bump.
    unreadable_meta: float = 0  # Per transaction.


@dataclass
class Landing:
    transaction: wire.Transaction
    hashes: tuple
    ledger: int
    fee: int
    succeeded: bool
    value: int | None
    reply: dict


class ModelKeys:
    """Signatures are hashes that the model can check: Ed25519 would take most of a simulation's time."""

    def __init__(self):
        self.locked = False
        self._held = {}

    def add(self, seed):
        public = sha256(seed).digest()
        address = StrKey.encode_ed25519_public_key(public)
        self._held[address] = public
        return address

    async def adopt(self, seed):
        return self.add(seed)

    async def sign(self, address, payload):
        if self.locked or address not in self._held:
            raise KeyUnavailable
        return signature(self._held[address], payload)


def signature(public, payload):
    return sha512(public + payload).digest()


@cache
def _contract_entries():
    wasm = pysoroban.compile_file(Path(__file__).parents[2] / "examples/meter/contract.py").wasm
    asset = xdr.ContractExecutable(xdr.ContractExecutableType.CONTRACT_EXECUTABLE_STELLAR_ASSET)
    return wire.contract_entries(CONTRACT, wasm) | dict([wire.instance_entry(TOKEN, asset)])


def _transfer(sender, recipient, amount, memo=None):
    topics = [scval.to_symbol("transfer"), sender, recipient, scval.to_string("native")]
    if memo is None:
        return TOKEN, topics, amount
    muxed_id = scval.to_string(memo) if isinstance(memo, str) else scval.to_uint64(memo)
    return TOKEN, topics, scval.to_struct({"amount": amount, "to_muxed_id": muxed_id})


def _events_of(call, value):
    contract = Address.from_xdr_sc_address(call.contract_address).address
    if (contract, call.function_name.sc_symbol) == (TOKEN, b"transfer"):
        return [_transfer(*call.args)]
    if call.function_name.sc_symbol == b"snapshot":
        return [(contract, [scval.to_symbol("recorded"), *call.args], scval.to_uint32(value))]
    return []


class ModelNetwork:
    def __init__(self, clock, *, seed=0, faults=None, ledger_s=5.0, latency_s=0.1, retention=120_960):
        self.faults = faults or Faults()
        self.passphrase = PASSPHRASE
        self.retention = retention
        self.latency_s = latency_s
        self.going_bid = 100
        self.lowest_bid = 100  # The clearing price, which is all that a higher bid pays.
        self.needs_auth = True  # The contract asks for the key's authorization.
        self.nonce_life = 17_280
        self.offline = False
        self.lag = 0  # By how many ledgers every node is behind.
        #: Sees each request's method and parameters as it leaves. A result that it returns is the reply.
        self.intercept = lambda method, params: None
        self.requests = Counter()
        self.seen = Counter()  # Faults and answers, by name.
        self.sends = []  # The time and the transaction of every send, whether or not it arrived.
        self._clock = clock
        self._random = random.Random(seed)
        self._ledger_ms = ledger_s * 1000
        self.reset(first_ledger=1_000)

    def reset(self, first_ledger=1):
        """Start a new chain, with no accounts."""
        self.ledger = self._first = self._lagging_view = first_ledger
        self.landings = []
        self.counts = Counter()  # The meter's storage.
        self._events = EventLog()
        self._dropped_before = 0
        self._began = self._clock()
        self._accounts = {}  # By public key: each change's ledger, sequence (None if gone) and balance.
        self._by_hash = {}
        self._queue = {}
        self._banned_until = {}
        self._late = []
        self._nonces = {}  # By their keys, the ledgers in which they were used.

    # What a test does to the network

    def create_account(self, address, balance=10_000 * XLM):
        public = StrKey.decode_ed25519_public_key(address)
        self._accounts[public] = [(0, self._first << 32, balance)]

    def use_sequence(self, address):
        """Somebody else, such as the operator's wallet, lands a transaction in the next ledger."""
        self.advance()
        self._queue[StrKey.decode_ed25519_public_key(address)] = None, self.ledger, False

    def lift(self, transaction):
        """A stranger runs a transaction's signed authorization in another transaction. Says if it works."""
        self.advance()
        if works := self._authorizes(transaction):
            self.counts[transaction.call[1]] += 1
            self.seen["lifted"] += 1
        return works

    def emit(self, contract, topics, data, failed=False):
        """An event in the next ledger, of SCVals or their base64. Returns its id."""
        self.advance()
        ledger = self.ledger + 1
        return self._events.add(ledger, self.close_time(ledger), [(contract, topics, data)], failed=failed)[0]

    def pay(self, sender, recipient, amount, memo=None, failed=False):
        """The event of somebody's payment of TOKEN, in the next ledger. Returns its id."""
        parties = map(scval.to_address, (sender, recipient))
        return self.emit(*_transfer(*parties, scval.to_int128(amount), memo), failed)

    def drop_before(self, ledger):
        """The servers forget older ledgers, whatever their retention."""
        self._dropped_before = ledger

    def balance(self, address):
        self.advance()
        account = self._account(StrKey.decode_ed25519_public_key(address), self.ledger)
        return account and account[1]

    def open_accounts(self):
        return sum(self._account(public, self.ledger) is not None for public in self._accounts)

    def close_time(self, ledger):
        return int((self._began + (ledger - self._first) * self._ledger_ms) // 1000)

    def advance(self):
        latest = self._first + int((self._clock() - self._began) // self._ledger_ms)
        while self.ledger < latest and (self._queue or self._late):
            self._close()
        self.ledger = max(self.ledger, latest)

    # The Http port

    async def get(self, url):
        raise OSError(f"no route to {url}")

    async def post(self, url, body):
        request = json.loads(body)
        method, params = request["method"], request.get("params", {})
        self.requests[method] += 1
        self.advance()
        if method == "sendTransaction":
            self.sends.append((self._clock(), wire.read_envelope(params["transaction"], PASSPHRASE)))
        reply = self._exchange(method, params)
        await asyncio.sleep(self.latency_s if reply else self._random.choice((0.1, 2, 30)))
        if reply is None:
            raise OSError(f"failed to fetch {url}")
        return reply

    def _exchange(self, method, params):
        if (result := self.intercept(method, params)) is not None:
            return 200, json.dumps({"result": result})
        if self.offline or self._happens("lost_request"):
            return None
        if method == "sendTransaction" and self._happens("late_request"):
            self._late.append((self.ledger + self._random.randint(1, 24), self.sends[-1][1]))
            return None
        overloaded = self._happens("overload")
        if not overloaded or self._random.random() < 0.5:
            answer = self.answer(method, params)
        if overloaded:
            error = json.dumps({"error": {"code": -32001, "message": f"{API_KEY} is over its limit"}})
            return self._random.choice(
                [(429, ""), (500, ""), (503, ""), (504, ""), (200, error), (200, "<p>")]
            )
        return None if self._happens("lost_reply") else (200, json.dumps(answer))

    def _happens(self, fault):
        chance = getattr(self.faults, fault)
        happens = chance > 0 and self._random.random() < chance
        self.seen[fault] += happens
        return happens

    # The RPC methods. `view` is the last ledger that the answering node has.

    def answer(self, method, params):
        view = searched = self.ledger - self.lag
        if self._happens("lagging_node"):
            view = searched = self._lagging_view
            if self._random.random() < 0.2 or self.ledger - view > 12:
                view = self._lagging_view = self.ledger
        match method:
            case "getHealth" if self.close_time(self.ledger) - self.close_time(view) > HEALTHY_LAG_S:
                return {"error": {"code": -32603, "message": "latency since last known ledger is too high"}}
            case "getHealth":
                result = {"status": "healthy", **self._span(view)}
            case "getNetwork":
                result = {"passphrase": self.passphrase, "protocolVersion": 30}
            case "getFeeStats":
                bids = {"p90": str(self.going_bid)}
                result = {"sorobanInclusionFee": bids, "inclusionFee": bids}
            case "getLedgerEntries":
                result = {"entries": [entry for key in params["keys"] if (entry := self._entry(key, view))]}
            case "simulateTransaction":
                result = self._simulate(wire.read_envelope(params["transaction"], PASSPHRASE), view)
            case "sendTransaction":
                result = self._send(wire.read_envelope(params["transaction"], PASSPHRASE), view)
                self.seen[result["status"]] += 1
            case "getEvents":
                span = self._span(view)
                if "error" in (reply := self._events.answer(params, span["oldestLedger"], view)):
                    return reply
                result = reply["result"] | span
            case "getTransaction":
                # As in stellar-rpc, the search comes first and the range of ledgers is read after it.
                landing, result = self._by_hash.get(params["hash"]), self._span(view)
                found = landing and result["oldestLedger"] <= landing.ledger <= searched
                result |= landing.reply if found else {"status": "NOT_FOUND"}
        return {"result": result | {"latestLedger": view}}

    def _span(self, view):
        oldest = max(self._first, self._dropped_before, view - self.retention + 1)
        return {
            "latestLedgerCloseTime": str(self.close_time(view)),
            "oldestLedger": oldest,
            "oldestLedgerCloseTime": str(self.close_time(oldest)),
        }

    def _entry(self, key, view):
        if self._remembers(key, view):
            return {"key": key, "xdr": "", "liveUntilLedgerSeq": self._nonces[key] + self.nonce_life - 1}
        if key == (setting := wire.archival_setting(self.nonce_life))[0]:
            return {"key": key, "xdr": setting[1]}
        public = wire.account_of(key)
        if public is None:
            data = _contract_entries().get(key)
            return data and {"key": key, "xdr": data, "liveUntilLedgerSeq": view + 100_000}
        account = self._account(public, view)
        return account and {"key": key, "xdr": wire.account_entry(public, *account)}

    def _simulate(self, transaction, view):
        if self._too_early(transaction, view):
            return {"error": "HostError: Error(Contract, #1)\n\nEvent log (newest first):"}
        results = [
            {"xdr": wire.u32(1), "auth": [wire.authorization(transaction.invocation)] * self.needs_auth}
        ]
        return {"transactionData": wire.transaction_data(RESOURCE_FEE), "results": results}

    def _too_early(self, transaction, ledger):
        function, args = transaction.call
        return function == "recalculate_tariff" and self.close_time(ledger) < args[1]

    def _send(self, transaction, view):
        queued = self._queue.get(transaction.source)
        if self._banned_until.get(transaction.hash, 0) > self.ledger:
            return {"status": "TRY_AGAIN_LATER"}
        if queued:
            return {"status": "DUPLICATE" if queued[0] == transaction else "TRY_AGAIN_LATER"}
        if code := self._refusal(transaction, view, self.close_time(view + 2)):
            self.seen[code] += 1
            if code != "txINSUFFICIENT_FEE":
                return {"status": "ERROR", "errorResultXdr": wire.refusal(code)}
            self._banned_until[transaction.hash] = self.ledger + BAN_LEDGERS
            return {"status": "ERROR", "errorResultXdr": wire.refusal(code, self._price(transaction))}
        self._queue[transaction.source] = transaction, self.ledger, self._happens("left_out")
        return {"status": "PENDING"}

    def _refusal(self, transaction, view, close_time):
        source, payer = self._account(transaction.source, view), self._account(transaction.payer, view)
        if not transaction.min_time <= close_time <= transaction.max_time:
            return "txTOO_LATE" if close_time > transaction.max_time else "txTOO_EARLY"
        if transaction.bid < self.lowest_bid:
            return "txINSUFFICIENT_FEE"
        if source is None or payer is None:
            return "txNO_ACCOUNT"
        if source[0] + 1 != transaction.sequence:
            return "txBAD_SEQ"
        if transaction.signatures != {signature(*needed) for needed in transaction.needs}:
            return "txBAD_AUTH"
        return "txINSUFFICIENT_BALANCE" if payer[1] - XLM < transaction.fee else None

    # Ledgers

    def _account(self, public, view):
        for ledger, sequence, balance in reversed(self._accounts.get(public, ())):
            if ledger <= view:
                return None if sequence is None else (sequence, balance)
        return None

    def _change(self, public, sequence=0, balance=0):
        old = self._account(public, self.ledger)
        self._accounts[public].append((self.ledger, old[0] + sequence, old[1] + balance))

    def _close(self):
        for late in [late for late in self._late if late[0] <= self.ledger]:
            self._late.remove(late)
            self._send(late[1], self.ledger)
        self.ledger += 1
        for source, (transaction, since, left_out) in list(self._queue.items()):
            if left_out and self.ledger - since < DROP_AFTER_LEDGERS:
                continue
            del self._queue[source]
            if transaction is None:
                self._change(source, sequence=1)
                continue
            self._banned_until[transaction.hash] = self.ledger + BAN_LEDGERS
            if not left_out and not self._refusal(transaction, self.ledger, self.close_time(self.ledger)):
                self._land(transaction)

    def _price(self, transaction):
        bids = (transaction.fee - transaction.resource_fee) // transaction.bid
        return transaction.resource_fee + bids * self.lowest_bid

    def _remembers(self, nonce_key, ledger):
        return nonce_key in self._nonces and 0 <= ledger - self._nonces[nonce_key] < self.nonce_life

    def _authorizes(self, transaction):
        """Uses up the nonce, if so."""
        key, until, needed, signed = wire.signed_entry(transaction.auth[0], PASSPHRASE)
        assert signed == signature(*needed) and key in transaction.writes
        if self.ledger > until or self._remembers(key, self.ledger):
            self.seen["nonce_refused"] += 1
            return False
        self._nonces[key] = self.ledger
        return True

    def _land(self, transaction):
        hashes = transaction.hash, transaction.inner_hash
        if self._happens("stranger_bump"):
            hashes = (transaction.inner_hash,)
        fee = self._price(transaction) - (REFUND if transaction.invocation else 0)
        self._change(transaction.source, sequence=1)
        self._change(transaction.payer, balance=-fee)
        failure, value, events = None, None, []
        if transaction.invocation is None:
            failure = self._apply_classic(transaction)
        elif (
            self._happens("stale_simulation")
            or self._too_early(transaction, self.ledger)
            or (self.needs_auth and not self._authorizes(transaction))
        ):
            failure = xdr.InvokeHostFunctionResultCode.INVOKE_HOST_FUNCTION_TRAPPED
        else:
            self.counts[transaction.call[1]] += 1
            value = self.counts[transaction.call[1]]
            events = _events_of(transaction.invocation, value)
            self._events.add(self.ledger, self.close_time(self.ledger), events, hashes[0])
        reply = {
            "status": "FAILED" if failure else "SUCCESS",
            "ledger": self.ledger,
            "resultXdr": wire.result(fee, failure),
            "resultMetaXdr": "AAAAYw==" if self._happens("unreadable_meta") else wire.meta(value, events),
        }
        landing = Landing(transaction, hashes, self.ledger, fee, not failure, value, reply)
        self.landings.append(landing)
        self._by_hash |= dict.fromkeys(hashes, landing)

    def _apply_classic(self, transaction):
        if any(self._account(public, self.ledger) for public, _ in transaction.creates):
            return xdr.CreateAccountResultCode.CREATE_ACCOUNT_ALREADY_EXIST
        if not all(self._account(public, self.ledger) for public, _ in transaction.merges):
            return xdr.AccountMergeResultCode.ACCOUNT_MERGE_NO_ACCOUNT
        for public, balance in transaction.creates:
            self._accounts.setdefault(public, []).append((self.ledger, self.ledger << 32, balance))
            self._change(transaction.source, balance=-balance)
        for public, heir in transaction.merges:
            self._change(heir, balance=self._account(public, self.ledger)[1])
            self._accounts[public].append((self.ledger, None, 0))
        return None
