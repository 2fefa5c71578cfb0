"""What a dashboard asks of its client, in a service's page."""

from starwheel.api.requests import LocalCommand


class SignIn(LocalCommand[None]):
    token: str


class SignOut(LocalCommand[None]):
    pass
