"""Every app of one process."""

from collections.abc import Callable
from typing import Any

from starwheel.apps.app import App
from starwheel.apps.job import Job, handle_on
from starwheel.apps.link import Link
from starwheel.apps.web import Request, Response
from starwheel.errors import Refused
from starwheel.scheduler.live import Closure, LiveJob


class Apps:
    def __init__(self) -> None:
        self.by_name: dict[str, App] = {}
        self.link = Link()

    def app(self, name: str) -> App:
        if not isinstance(name, str) or not name.strip():
            raise Refused("An app needs a name.", "app")
        return self.link.threads.back(lambda: self.by_name.setdefault(name, App(name, self.link)))

    async def sleep(self, seconds: float) -> None:
        await self.link.threads.awaitable(self.link.connected().waiting.sleep(seconds))

    async def fetch(self, request: Request, timeout: float) -> Response:
        return await self.link.threads.awaitable(self.link.connected().waiting.fetch(request, timeout))

    def start_functions(self) -> list[tuple[str, Closure]]:
        return [
            (app.name, self.apart(function))
            for app in self.by_name.values()
            for function in app.start_handlers
        ]

    # `AppCode`

    def handler(self, app: str, name: str) -> Closure | None:
        return self.by_name[app].handlers.get(name) if app in self.by_name else None

    def resumes(self, app: str, name: str) -> bool:
        return app in self.by_name and name in self.by_name[app].resuming

    def apart(self, code: Callable[[], Any]) -> Callable[[], Any]:
        return self.link.threads.apart(code)

    def handle(self, job: LiveJob) -> Job:
        return handle_on(job, self.link)

    def cron_resumes(self, app: str) -> bool:
        return app in self.by_name and self.by_name[app].cron.resumes

    def cron_handler(self, app: str) -> Callable[[LiveJob], Any] | None:
        found = self.by_name.get(app)
        return found.cron.deliver if found and found.cron.handler else None


#: The apps that `starwheel.app` gives out.
APPS = Apps()
