import random

import pytest

from starwheel.timing.wheel import SLOT_MS, SLOTS, Wheel

TURN = SLOTS * SLOT_MS
NOW = 1_798_761_600_037
DAY = 86_400_000


@pytest.mark.parametrize("seed", range(20))
def test_it_agrees_with_a_sorted_list(seed):
    chance = random.Random(seed)
    wheel, model, now = Wheel(), {}, NOW
    for token in range(1, 1_500):
        distance = chance.choice([0, 1, SLOT_MS, TURN, 2 * TURN, 40 * DAY])
        match chance.choice(["add", "add", "add", "remove", "pass", "leap", "set back"]):
            case "add":
                model[token] = now + chance.choice([distance, chance.randint(-TURN, distance)])
                wheel.add(token, model[token])
            case "remove" if model:
                gone = chance.choice(list(model))
                wheel.remove(gone)
                del model[gone]
            case "set back":
                now -= chance.randint(0, distance)
            case step:
                now = (
                    min(model.values(), default=now) if step == "leap" else now + chance.randint(0, distance)
                )
                due = [token for at, token in sorted((at, token) for token, at in model.items()) if at <= now]
                assert wheel.pop_due(now) == due
                model = {token: at for token, at in model.items() if at > now}
        assert len(wheel._deadlines) == len(model)
        if chance.random() < 0.5:  # It moves the cursor, so both with and without it matter.
            assert wheel.next_deadline() == min(model.values(), default=None)


@pytest.mark.parametrize("distance", [1, SLOT_MS, TURN - 1, TURN, TURN + 1, 2 * TURN, 2**31, 40 * DAY])
def test_an_entry_is_due_at_its_deadline_and_not_a_turn_sooner_or_later(distance):
    wheel = Wheel()
    wheel.add(1, NOW)
    wheel.add(2, NOW + distance)
    assert wheel.pop_due(NOW) == [1]
    assert wheel.next_deadline() == NOW + distance
    assert wheel.pop_due(NOW + distance - 1) == []
    assert wheel.pop_due(NOW + distance) == [2]
