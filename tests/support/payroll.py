"""A world with one handler, whose calls pay people and can be refused for some of them."""

from contextlib import suppress

from starwheel import CallFailed
from starwheel.api.commands import Retry
from starwheel.model.call import Outcome
from starwheel.model.ids import Due, RunId
from starwheel.model.reasons import Fault
from support.world import HOUR, START, World

PAID, REFUSED = Outcome("succeeded", 100, "ab"), Outcome("failed", 7, cause=Fault.CONTRACT_REFUSED(number=1))
PEOPLE = [f"person {number}" for number in range(25)]


class Payroll(World):
    def __init__(self, handler, resume=False):
        super().__init__(lambda apps: apps.app("a").handler(resume=resume)(handler))
        self.handler, self.paid, self.refuses = handler, [], set()
        self.answer = self._answer

    def _answer(self, order):
        if order.operation.args.get("to") in self.refuses:
            return REFUSED
        self.paid.append(order.operation.args.get("to"))
        return PAID

    async def begin_with(self, *args, **options):
        page = await self.load()
        page.apps.app("a").task(START, self.handler, args, **options)
        return self

    async def retry(self, at=START, wait=HOUR, confirmed=True):
        [report] = await self.send(Retry([RunId(1, Due(at))], confirmed))
        await self.run(wait)
        return report


async def pay(job, people):
    for person in people:
        await job.invoke("meter", "transfer", {"to": person})


async def pay_those_who_can_be(job, people):
    for person in people:
        with suppress(CallFailed):
            await job.invoke("meter", "transfer", {"to": person}, step=person)
