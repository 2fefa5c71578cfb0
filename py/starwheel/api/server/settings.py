"""Carries out the commands that change the settings."""

from starwheel.api import commands
from starwheel.api.server.dispatcher import Routes
from starwheel.scheduler.configuration import Configuration


class SettingsRequests:
    def __init__(self, configuration: Configuration) -> None:
        self._configuration = configuration

    def routes(self) -> Routes:
        return {
            commands.SetNetwork: self.set_network,
            commands.RemoveNetwork: self.remove_network,
            commands.SetAlias: self.set_alias,
            commands.RemoveAlias: self.remove_alias,
            commands.RegisterKey: self.register_key,
            commands.UnregisterKey: self.unregister_key,
            commands.SetBudget: self.set_budget,
            commands.SetChannels: self.set_channels,
            commands.SetAlerts: self.set_alerts,
            commands.Dismiss: self.dismiss,
        }

    def set_network(self, request: commands.SetNetwork) -> None:
        self._configuration.set_network(request.name, request.url, request.passphrase, request.fallback_url)

    def remove_network(self, request: commands.RemoveNetwork) -> None:
        self._configuration.remove_network(request.name)

    def set_alias(self, request: commands.SetAlias) -> None:
        self._configuration.set_alias(request.network, request.alias, request.contract)

    def remove_alias(self, request: commands.RemoveAlias) -> None:
        self._configuration.remove_alias(request.network, request.alias)

    def register_key(self, request: commands.RegisterKey) -> None:
        self._configuration.add_key(request.key, request.address, request.scope)

    def unregister_key(self, request: commands.UnregisterKey) -> None:
        self._configuration.remove_key(request.key)

    def set_budget(self, request: commands.SetBudget) -> None:
        self._configuration.set_budget(request.key, request.stroops)

    def set_channels(self, request: commands.SetChannels) -> None:
        self._configuration.set_channels(request.payer, request.count)

    def set_alerts(self, request: commands.SetAlerts) -> None:
        self._configuration.set_alerts(request.heartbeat_url, request.webhook_url)

    def dismiss(self, request: commands.Dismiss) -> None:
        self._configuration.dismiss(request.until)
