"""The real process, killed at random under calls to the real host. Each time must land exactly once."""

import random
import time

from support.punctual import Punctual

KILLS = 50


def test_50_kills_lose_nothing_and_double_nothing(serve, service):
    chance, jobs = random.Random(14), Punctual(serve(ledger_seconds=0.1))
    running = service(**jobs.options)
    for _ in range(KILLS):
        time.sleep(chance.uniform(0, 1.5))
        running.kill()
        running.start()
    runs = jobs.finish_and_check(running)
    assert sum(run["resumes"] > 0 for run in runs) >= 5, "the kills missed the runs"
