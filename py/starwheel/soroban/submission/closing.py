"""A call's end: a failure is proven, the tokens are charged, and the outcome is journaled."""

from contextlib import suppress

from starwheel.errors import StorageFailed
from starwheel.model.call import Outcome
from starwheel.model.reasons import Stage
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.submission import outcomes
from starwheel.soroban.submission.charges import release_tokens
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Entry
from starwheel.soroban.submission.last_word import outlast
from starwheel.soroban.submission.standing import Standing
from starwheel.soroban.transactions.nonce import NonceForgotten, NonceUsed, Signature


async def close(context: Context, entry: Entry, standing: Standing, outcome: Outcome) -> Outcome:
    entry.attempt, entry.prepared = None, False
    if entry.shown and outcome.status in ("failed", "withdrawn") and not outcome.wrong_network:
        outcome = await _prove(context, entry, standing, outcome, entry.shown)
    entry.outcome, entry.shown, entry.verdict = outcome, None, None
    if outcome.status in ("succeeded", "unknown"):
        context.spending.charge(entry.order, tokens=entry.spends)
    release_tokens(context, entry)
    await _store_outcome(context, entry, standing)
    return outcome


async def _prove(
    context: Context, entry: Entry, standing: Standing, verdict: Outcome, shown: Signature
) -> Outcome:
    entry.verdict = verdict
    with suppress(StorageFailed):  # The older record would lead here again.
        await context.save(entry)
    try:
        await outlast(shown, context.node(entry.order.network), standing)
    except (NonceUsed, NonceForgotten) as finding:
        return outcomes.by_nonce(entry, finding)
    except Exception as error:
        return outcomes.unproven(entry, outcomes.cause_of(error))
    return verdict


async def _store_outcome(context: Context, entry: Entry, standing: Standing) -> None:
    backoff = Backoff()
    while True:
        try:
            await context.save(entry)
            return
        except StorageFailed as error:
            # An older record would be resumed after a reload, and could contradict this outcome.
            if entry.order.id not in context.journal:
                return
            standing.stumble(Stage.UNSAVED, outcomes.cause_of(error), backoff)
            await backoff.wait()
