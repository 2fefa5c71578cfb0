class BadSignatureError(Exception):
    """Imported by stellar-sdk. Never raised, because nothing here verifies."""
