"""A key's funds as the operator reads them."""

from collections.abc import Iterator

from starwheel.model.amount import lumens
from starwheel.model.readings import Funds, Runway
from starwheel.model.words import counted, shortened
from starwheel.ui.model.words import moment


def lumens_last(funds: Funds, zone: str) -> str:
    """Runs are counted only if fees are all that they take."""
    if funds.lumens:
        return _lasts(funds.lumens, zone)
    return f"about {counted(funds.account.spendable // funds.fee, 'run')}" if funds.fee else ""


def in_brief(network: str, funds: Funds, zone: str) -> str:
    if not funds.account.exists:
        return f"No account on {network}"
    own = ", ".join(
        filter(None, [f"{lumens(funds.account.spendable)} on {network}", lumens_last(funds, zone)])
    )
    return " · ".join([own, *(_left(each, zone) for each in funds.tokens if each.holding)])


def token_figures(funds: Funds, zone: str) -> Iterator[tuple[str, str]]:
    for runway in funds.tokens:
        holding, figure = runway.holding, _left(runway, zone)
        if holding and holding.allowance is not None:
            figure += f". That account holds {runway.token.shown(holding.balance)}."
            figure += (
                f" The allowance expires on about {_day(holding.expires, zone)}." if holding.expires else ""
            )
        yield runway.token.symbol, figure


def _left(runway: Runway, zone: str) -> str:
    token, holding = runway.token, runway.holding
    if holding is None:
        return str(runway.trouble)
    if holding.allowance is None:
        return f"{token.shown(holding.balance)}, {_lasts(runway, zone)}"
    return f"{token.shown(holding.allowance)} allowed by {shortened(runway.holder)}, {_lasts(runway, zone)}"


def _lasts(runway: Runway, zone: str) -> str:
    if runway.holding is None:
        return ""
    if runway.runs_out_at is None:
        return "enough for all that is due in the next year"
    return f"runs short on {_day(runway.runs_out_at, zone)}"


def _day(at: int, zone: str) -> str:
    return moment(at, zone).partition(",")[0]
