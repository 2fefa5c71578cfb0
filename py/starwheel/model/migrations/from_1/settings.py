"""The settings of format 1: a record for each subject, with URLs among them."""

import json
from typing import Any

from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.codec import from_data
from starwheel.model.migrations.draft import Draft, reading
from starwheel.model.settings import Key, Settings, Urls
from starwheel.model.tables import SETTINGS, setting_change
from starwheel.ports import Change

#: These were stored only to give them another URL.
_BUILT_IN = ("testnet", "mainnet")


async def upgrade_settings(draft: Draft) -> Settings:
    settings, urls = Settings(), Urls()
    for name, text in (await draft.read("settings")).items():
        with reading("settings", name):
            if name in SETTINGS:  # `next_id`, `finished` and `alive` stay records of their own.
                draft.add(setting_change(name, from_data(json.loads(text), SETTINGS[name])))
            else:
                _take(name, json.loads(text), settings, urls)
                draft.add(Change("settings", name, None))
    draft.add(setting_change("settings", settings), setting_change("urls", urls))
    return settings


def channel_count(count: int) -> int:
    """`set_channels` stored any number."""
    return min(max(count, 0), MAX_CHANNELS)


def _take(name: str, old: Any, settings: Settings, urls: Urls) -> None:
    match name:
        case "networks":
            urls.rpc = {network: old[network]["url"] for network in old}
            settings.passphrases = {
                network: old[network]["passphrase"] for network in old if network not in _BUILT_IN
            }
        case "identities":
            settings.keys = {key: _key(identity) for key, identity in old.items()}
        case "aliases":
            settings.aliases = from_data(old, dict[str, dict[str, str]])
        case "alerts":
            urls.heartbeat, urls.webhook = old.get("heartbeat_url", ""), old.get("webhook_url", "")
        case "paused_all":
            settings.paused_all = bool(old)  # `pause_all` stored any value, and its truth counted.
        case "dismissed_until":
            settings.dismissed_until = int(old)
        case "gap":
            settings.gap = (old["from"], old["until"])


def _key(identity: dict[str, Any]) -> Key:
    channels = {network: channel_count(count) for network, count in identity["channels"].items()}
    return from_data(identity | {"channels": channels}, Key)
