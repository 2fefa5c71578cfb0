"""Stands in for PyNaCl in the Soroban worker, where stellar-sdk imports it and WebCrypto does the signing."""
