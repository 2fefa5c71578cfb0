"""Whether the scheduler could really run its jobs."""

from starwheel.errors import Refused, StorageFailed
from starwheel.model.readings import Server
from starwheel.model.reasons import Problem, Reason, reason_of
from starwheel.monitoring.ports import Inspecting
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState


class Health:
    def __init__(self, state: SchedulerState, writer: Writer, inspector: Inspecting) -> None:
        self._state = state
        self._writer = writer
        self._inspector = inspector

    async def obstacle(self) -> Reason | None:
        """Why it could not, now."""
        try:
            await self._writer.commit()
            problems = [problem for source, problem in self._state.problems.items() if source != "alerts"]
            if faults := problems + [job.held for job in self._state.active() if job.held]:
                return faults[0]
            for network in {payer.network for payer in self._state.payers()}:
                await self.check_network(network)
        except (Refused, StorageFailed) as error:
            return reason_of(error)
        return None

    async def check_network(self, name: str) -> Server:
        network = self._state.endpoint(name)
        server = await self._inspector.probe(network.url)
        if server.passphrase != network.passphrase:
            raise Refused(Problem.SERVER_ELSEWHERE(network=name))
        return server
