"""What one transaction does to the ledger that is closing, once its fee has been taken."""

from base64 import b64decode
from hashlib import sha256

from stellar_sdk import xdr

from starwheel.host.sandbox import checks, classic, events
from starwheel.host.sandbox.draft import Draft, load_account
from starwheel.host.sandbox.engine import Engine, Json
from starwheel.host.sandbox.resources import non_refundable_fee, priced
from starwheel.host.sandbox.results import SUCCESS, Code, Outcome, Verdict, diagnostic, transaction_result
from starwheel.host.sandbox.settings import Prices, Settings
from starwheel.host.sandbox.store import Landed, Ledger
from starwheel.host.sandbox.transaction import Transaction


class Application:
    """A failed transaction keeps its fee and its sequence number spent, and changes nothing else."""

    def __init__(
        self, transaction: Transaction, ledger: Ledger, draft: Draft, settings: Settings, prices: Prices
    ) -> None:
        self._transaction = transaction
        self._ledger = ledger
        self._draft = draft
        self._settings = settings
        self._prices = prices
        self._refund = 0
        if transaction.soroban:
            self._refund = transaction.resource_fee - non_refundable_fee(transaction, settings)
        self.meta = xdr.TransactionMetaV4(
            ext=xdr.ExtensionPoint(0),
            tx_changes_before=xdr.LedgerEntryChanges([]),
            operations=[],
            tx_changes_after=xdr.LedgerEntryChanges([]),
            soroban_meta=None,
            events=[],
            diagnostic_events=[],
        )

    async def run(self, engine: Engine, position: int) -> Landed:
        transaction = self._transaction
        # An earlier transaction in this ledger may have merged the source away.
        verdict = checks.check_source(transaction, self._draft, self._ledger)
        if not verdict:
            self._spend_sequence()
            verdict = await self._run_soroban(engine) if transaction.soroban else self._run_classic()
        if self._refund:
            refund = self._draft.nested()
            classic.credit(refund, transaction.payer, self._refund)
            self.meta.tx_changes_after = self._draft.adopt(refund)
        charged = transaction.upfront_fee(self._prices)
        self.meta.events = events.charged(transaction.payer, charged, self._refund)
        return Landed(
            hash=transaction.hash,
            inner_hash=transaction.inner_hash,
            ledger=self._ledger.sequence,
            close_time=self._ledger.close_time,
            position=position,
            succeeded=verdict.code == Code.txSUCCESS,
            soroban=bool(transaction.soroban),
            inclusion_fee=transaction.inclusion_fee(self._prices)
            // (1 if transaction.soroban else transaction.billed_operations),
            envelope=transaction.envelope,
            result=transaction_result(transaction, verdict._replace(fee=charged - self._refund)),
            meta=xdr.TransactionMeta(4, v4=self.meta).to_xdr_bytes(),
        )

    def _spend_sequence(self) -> None:
        step = self._draft.nested()
        account = load_account(step, self._transaction.source)
        assert account
        account.seq_num = self._transaction.body.seq_num
        step.save(account)
        self.meta.tx_changes_before = self._draft.adopt(step)

    def _run_classic(self) -> Verdict:
        together = self._draft.nested()
        outcomes, metas = [], []
        for operation in self._transaction.operations:
            step, source = together.nested(), self._transaction.source_of(operation)
            outcomes.append(classic.apply(operation.body, source, step))
            metas.append(xdr.OperationMetaV2(xdr.ExtensionPoint(0), together.adopt(step), []))
            if outcomes[-1].code == "SUCCESS":
                metas[-1].events = events.moved(
                    operation.body, source, self._transaction.body.memo, outcomes[-1]
                )
        if any(outcome.code != "SUCCESS" for outcome in outcomes):
            return Verdict(Code.txFAILED, outcomes)
        self._draft.adopt(together)
        self.meta.operations = metas
        return Verdict(Code.txSUCCESS, outcomes)

    async def _run_soroban(self, engine: Engine) -> Verdict:
        assert self._transaction.soroban
        (operation,) = self._transaction.operations
        source = self._transaction.source_of(operation)
        self._record_fees(refundable=0, rent=0, value=None)
        if not load_account(self._draft, source):
            return Verdict(Code.txFAILED, [Outcome("opNO_ACCOUNT")])
        request = {
            "action": "apply",
            "operation": operation.body.to_xdr(),
            "source": source.to_xdr(),
            "data": self._transaction.soroban.to_xdr(),
        }
        reply = await engine.run(request, self._ledger, self._draft)
        if "error" in reply:
            self.meta.diagnostic_events = [diagnostic(reply["error"])]
            return Verdict(Code.txINTERNAL_ERROR)
        if "failure" in reply:
            self.meta.diagnostic_events = [xdr.DiagnosticEvent.from_xdr(e) for e in reply["diagnostics"]]
            return Verdict(Code.txFAILED, [Outcome(reply["failure"])])
        refundable = reply["rent_fee"] + priced(reply.get("event_bytes", 0), self._settings.fee_per_event_kb)
        if refundable > self._refund:
            shortfall = f"rent and events cost {refundable}, and only {self._refund} was left for them"
            self.meta.diagnostic_events = [diagnostic(shortfall)]
            return Verdict(Code.txFAILED, [Outcome("INSUFFICIENT_REFUNDABLE_FEE")])
        return Verdict(Code.txSUCCESS, [self._accept(reply, refundable)])

    def _accept(self, reply: Json, refundable: int) -> Outcome:
        step = self._draft.nested()
        for key, data in reply["writes"]:
            if data is None:
                step.remove(b64decode(key))
            else:
                step.put(b64decode(key), b64decode(data))
        for key, live_until in reply["lifetimes"]:
            step.keep_until(b64decode(key), live_until)
        emitted = [xdr.ContractEvent.from_xdr(event) for event in reply.get("events", [])]
        value = xdr.SCVal.from_xdr(reply["value"]) if "value" in reply else None
        self.meta.operations = [xdr.OperationMetaV2(xdr.ExtensionPoint(0), self._draft.adopt(step), emitted)]
        self._record_fees(refundable, reply["rent_fee"], value)
        if value is None:
            return SUCCESS
        digest = sha256(xdr.InvokeHostFunctionSuccessPreImage(value, emitted).to_xdr_bytes()).digest()
        return Outcome("SUCCESS", xdr.Hash(digest))

    def _record_fees(self, refundable: int, rent: int, value: xdr.SCVal | None) -> None:
        non_refundable = self._transaction.resource_fee - self._refund
        self._refund -= refundable
        fees = xdr.SorobanTransactionMetaExtV1(
            xdr.ExtensionPoint(0), xdr.Int64(non_refundable), xdr.Int64(refundable), xdr.Int64(rent)
        )
        self.meta.soroban_meta = xdr.SorobanTransactionMetaV2(xdr.SorobanTransactionMetaExt(1, fees), value)
