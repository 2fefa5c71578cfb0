"""Carries out the commands that change the settings."""

from starwheel.api import commands
from starwheel.api.server.dispatcher import Routes
from starwheel.errors import Refused
from starwheel.model.settings import DeclaredNames, Settings
from starwheel.scheduler.configuration import Configuration
from starwheel.scheduler.tokens import Tokens


class SettingsRequests:
    def __init__(self, configuration: Configuration, settings: Settings, tokens: Tokens) -> None:
        self._tokens = tokens
        self._settings = settings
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
            commands.SetCap: self.set_cap,
            commands.SetChannels: self.set_channels,
            commands.SetAlerts: self.set_alerts,
            commands.Dismiss: self.dismiss,
        }

    def set_network(self, request: commands.SetNetwork) -> None:
        self._refuse_in_service(f"networks.{request.name}")
        self._configuration.set_network(request.name, request.url, request.passphrase, request.fallback_url)

    def remove_network(self, request: commands.RemoveNetwork) -> None:
        if self._declared and request.name in self._declared.networks:
            self._refuse_in_service(f"networks.{request.name}")
        self._configuration.remove_network(request.name)

    def set_alias(self, request: commands.SetAlias) -> None:
        self._refuse_declared_alias(request.network, request.alias)
        self._configuration.set_alias(request.network, request.alias, request.contract)

    def remove_alias(self, request: commands.RemoveAlias) -> None:
        self._refuse_declared_alias(request.network, request.alias)
        self._configuration.remove_alias(request.network, request.alias)

    def register_key(self, request: commands.RegisterKey) -> None:
        self._refuse_in_service(f"keys.{request.key}")
        self._configuration.add_key(request.key, request.address, request.scope)

    def unregister_key(self, request: commands.UnregisterKey) -> None:
        self._refuse_declared_key(request.key)
        self._configuration.remove_key(request.key)

    def set_budget(self, request: commands.SetBudget) -> None:
        self._refuse_declared_key(request.key)
        self._configuration.set_budget(request.key, request.stroops)

    async def set_cap(self, request: commands.SetCap) -> None:
        """A cap can be changed while the network is down, once its token is known."""
        payer, amount = request.payer, request.amount
        self._refuse_declared_key(payer.key)
        self._settings.key_of(payer)
        contract = self._settings.contract(payer.network, request.token)
        if amount is not None:
            known = self._settings.tokens.get(payer.network, {}).get(contract)
            token = known or await self._tokens.require(payer.network, request.token)
            amount = token.whole(token.units(amount))
        self._configuration.set_cap(payer, contract, amount)

    def set_channels(self, request: commands.SetChannels) -> None:
        self._configuration.set_channels(request.payer, request.count)

    def set_alerts(self, request: commands.SetAlerts) -> None:
        self._refuse_in_service("alerts")
        self._configuration.set_alerts(request.heartbeat_url, request.webhook_url)

    def dismiss(self, request: commands.Dismiss) -> None:
        self._configuration.dismiss(request.until)

    @property
    def _declared(self) -> DeclaredNames | None:
        return self._settings.declared

    def _refuse_in_service(self, key: str) -> None:
        """No URL or secret gets into a service but through its configuration."""
        if self._declared:
            raise Refused(self._declared.place_of(key))

    def _refuse_declared_key(self, name: str) -> None:
        if self._declared and name in self._declared.keys:
            self._refuse_in_service(f"keys.{name}")

    def _refuse_declared_alias(self, network: str, alias: str) -> None:
        if self._declared and alias in self._declared.aliases.get(network, ()):
            self._refuse_in_service(f"networks.{network}.aliases.{alias}")
