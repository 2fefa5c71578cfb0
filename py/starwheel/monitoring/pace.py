"""When an alert goes: after a moment in which others may join it, and at most once a minute."""

GATHER_MS = 2_000
QUIET_MS = 60_000


def delay_ms(now: int, last_sent_at: int) -> int:
    since = now - last_sent_at
    quiet = QUIET_MS - since if since >= 0 else 0  # Unless the clock has gone back.
    return max(quiet, GATHER_MS)
