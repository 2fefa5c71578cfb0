"""Starwheel calls Soroban contracts on a schedule."""
