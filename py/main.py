"""Wires the page."""

from starwheel.browser.station import Station

station = await Station.open()
station.start()
