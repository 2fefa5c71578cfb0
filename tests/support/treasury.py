"""The virtual world with a token: balances that calls move, and an inspector that reads them."""

from collections import Counter

from starwheel import Refused, strkeys
from starwheel.api.commands import Retry
from starwheel.api.queries import GetRun, ListCalls
from starwheel.model.call import Outcome
from starwheel.model.ids import Due, RunId
from starwheel.model.readings import Account, Holding, Simulation
from starwheel.model.reasons import Fault, Paying
from starwheel.model.tokens import Token
from support.service_world import ServiceWorld
from support.world import DAY, HOUR, OPERATOR, START, Outside, World

USD = Token(strkeys.encode("C", b"usd".ljust(32)), "USD", 2)
PAYDAY = START + 10 * DAY
FEE = 100


def address(number, letter="G"):
    return strkeys.encode(letter, (number + 1).to_bytes(32))


def payee(number, amount="10", **fields):
    return {"to": address(number), "amount": amount, "name": f"Person {number}", **fields}


def people(count):
    return [payee(number) for number in range(count)]


class Surveyor(Outside):
    def _ask(self):
        self.world.looks += 1
        if not self.reachable:
            raise Refused(Fault.RPC_SILENT())

    async def token(self, network, contract):
        self._ask()
        return USD if contract == USD.contract else None

    async def holding(self, network, contract, holder, signer):
        self._ask()
        world = self.world
        return Holding(world.balances[holder], *(world.allowance if holder != signer else ()))

    async def receivers(self, network, contract, holder, signer, sums):
        self._ask()
        closed = [position for position, (to, _) in enumerate(sums) if to in self.world.untrusting]
        return dict.fromkeys(closed, Paying.NO_TRUSTLINE(symbol="USD"))

    async def account(self, network, address):
        self._ask()
        return Account(True, self.world.lumens, self.world.lumens, 0)

    async def fund(self, network, address):
        self.world.lumens += 10**9

    async def dry_run(self, order):
        self._ask()
        return Simulation(None, FEE, [], False)


class InATreasury:
    """Mixed into a world."""

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.aliases["usd"] = USD.contract
        self.outside, self.answer = Surveyor(self), self._transfer
        self.balances, self.lumens = Counter({OPERATOR: 10**9}), 10**9
        self.allowance = 0, None
        self.untrusting, self.refusing = set(), set()  # Known to the check, and not.
        self.looks = 0

    def _transfer(self, order):
        args = order.operation.args
        if args["to"] in self.refusing or args["amount"] > self.balances[args["from"]]:
            return Outcome("failed", cause=Fault.CONTRACT_REFUSED(number=10), code=10)
        self.balances[args["from"]] -= args["amount"]
        self.balances[args["to"]] += args["amount"]
        return Outcome("succeeded", FEE, f"{len(self.sent):064x}")

    async def payout(self, payees, name="Payroll", **fields):
        if not self.page:
            await self.load()
        job = {"name": name, "kind": "payout", "contract": "usd", "schedule": "every 30d", "start": PAYDAY}
        return await self.command("create", job=job | {"payees": payees} | fields)

    async def until(self, instant):
        await self.run(instant - self.now())

    async def relist(self, payees, job=1):
        await self.command("edit", id=job, fields={"payees": payees}, confirmed=True)

    async def retry(self, confirmed=False):
        [report] = await self.send(Retry([RunId(1, Due(PAYDAY))], confirmed))
        await self.run(HOUR)
        return report

    async def payday(self, job=1):
        return await self.send(GetRun(RunId(job, Due(PAYDAY))))

    async def payments(self):
        return await self.send(ListCalls(RunId(1, Due(PAYDAY)), limit=200))

    def received(self, count):
        return [self.balances[address(number)] for number in range(count)]


class Treasury(InATreasury, World):
    pass


class ServiceTreasury(InATreasury, ServiceWorld):
    pass
