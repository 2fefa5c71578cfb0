"""What every `Storage` must do. It also runs in the browser, so it imports nothing of the tests' own.

Each check gets an empty storage, and `failing`: a context in which its writes do not commit.
"""

from starwheel.errors import StorageFailed
from starwheel.ports import Change, Range, commit, completion

CHECKS = {}

EVERYTHING = Range("", "~")
EVERY_LABEL = Range("", "~", of_labels=True)


def check(function):
    CHECKS[function.__name__] = function
    return function


def records(table, *keys):
    return [Change(table, key, f'"{key}"') for key in keys]


@check
async def text_comes_back_exactly_from_its_own_table(storage, failing):
    text = '{"amount":1180591620717411303424,"name":"Zoë ☃"}'
    for table in ("jobs", "runs"):
        assert (await storage.get(table, "1"), await storage.read(table)) == (None, {})
        await commit(storage, [Change(table, "1", text)])
        assert (await storage.get(table, "1"), await storage.read(table)) == (text, {"1": text})
    assert await storage.get("calls", "1") is None


@check
async def a_large_table_is_read_whole(storage, failing):
    changes = records("calls", *map(str, range(1_001)))
    await commit(storage, changes)
    assert await storage.read("calls") == {change.key: change.text for change in changes}


@check
async def a_range_is_in_ascii_order_and_leaves_out_its_bounds(storage, failing):
    for table in ("calls", "runs"):
        await commit(storage, records(table, "a", "9", "B", "10", "1/", "1@", "c", "1"))
        within, inside = Range("1", "c"), ['"1/"', '"10"', '"1@"', '"9"', '"B"', '"a"']
        assert await storage.scan(table, within, 100) == inside
        assert await storage.scan(table, within, 2) == inside[:2]
        assert await storage.count(table, within) == 6


@check
async def an_empty_or_reversed_range_holds_nothing(storage, failing):
    await commit(storage, [Change("runs", key, "0", (key,)) for key in "abc"])
    for after, before in ("ab", "bb", "ca", "xz"):
        for within in (Range(after, before), Range(after, before, of_labels=True)):
            assert (await storage.scan("runs", within, 10), await storage.count("runs", within)) == ([], 0)


@check
async def labels_are_ranges_of_their_own(storage, failing):
    await commit(storage, [Change("runs", "1", "1", ("x/2", "y/1")), Change("runs", "2", "2", ("x/1",))])
    assert await storage.scan("runs", Range("x/", "x/~", of_labels=True), 10) == ["2", "1"]
    assert await storage.scan("runs", Range("x/", "x/~", of_labels=True), 1) == ["2"]
    assert await storage.scan("runs", Range("x/1", "y/1", of_labels=True), 10) == ["1"]
    assert (await storage.count("runs", EVERY_LABEL), await storage.count("runs", EVERYTHING)) == (3, 2)


@check
async def labels_are_replaced_with_their_record_and_go_with_it(storage, failing):
    await commit(storage, [Change("runs", "1", '"old"', ("a", "b"))])
    await commit(storage, [Change("runs", "1", '"new"', ("c",))])
    assert await storage.count("runs", Range("", "c", of_labels=True)) == 0
    assert await storage.scan("runs", EVERY_LABEL, 10) == ['"new"']
    await commit(storage, [Change("runs", "1", None), Change("runs", "never stored", None)])
    assert (await storage.count("runs", EVERY_LABEL), await storage.read("runs")) == (0, {})


@check
async def a_write_is_all_or_nothing(storage, failing):
    async def everything():
        return [await storage.read("jobs"), await storage.scan("runs", EVERY_LABEL, 10)]

    await commit(storage, records("jobs", "1", "2"))
    changes = [Change("jobs", "1", None), Change("jobs", "2", "0"), Change("runs", "3", "3", ("a",))]
    try:
        with failing():
            await commit(storage, changes)
    except StorageFailed:
        assert await everything() == [{"1": '"1"', "2": '"2"'}, []]
    else:
        raise AssertionError("The failure was not reported.")
    await commit(storage, changes)
    assert await everything() == [{"2": "0"}, ["3"]]


@check
async def writes_end_in_order_and_only_after_they_have_returned(storage, failing):
    ended = []
    storage.write([Change("jobs", "1", "1"), Change("calls", "1", "1")], ended.append)
    assert ended == []
    await completion(lambda then: storage.write([Change("jobs", "1", "2")], then))
    assert (ended, await storage.get("jobs", "1")) == ([None], "2")
