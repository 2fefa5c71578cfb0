"""Feeds the parsers damaged input. Each must give a value that it can read back, or a clear refusal."""

import argparse
import io
import json
import os
import random
import re
import sys
import tempfile
import time
import traceback
import zipfile
from collections import Counter
from pathlib import Path

from starwheel.errors import Refused
from starwheel.host.sandbox.genesis import METER, OPERATOR
from starwheel.jobfiles.reader import read_jobs
from starwheel.jobfiles.sheets import Unclear, read_sheet
from starwheel.model.approvals import entry_in
from starwheel.model.fields import read_definition, write_definition
from starwheel.model.payees import read_payees
from starwheel.service.config import read_config
from stress.seeds import add_options, chosen, report
from support.server import ROOT
from support.treasury import USD

_SHEETS = ROOT / "tests/jobfiles/fixtures/sheets"
_TABLES = [kind["text"] for kind in json.loads((_SHEETS / "kinds.json").read_text("utf-8"))]
_WORKBOOKS = [path.read_bytes() for path in sorted(_SHEETS.glob("*.xlsx"))]

_JOB = {"name": "n", "contract": "meter", "function": "snapshot", "args": {"meter": "m", "at": "{{at}}"}}
_READ = {"contract": "meter", "function": "count", "args": {"at": "{{at-1h}}"}, "path": "reserves.0"}
_TESTS = ["< 3", '== "two words"', "!= []", "== Open", ">= {{event.amount}}", '== {"a": [1, null]}', "true"]
_ON = {"contract": "native", "event": "transfer", "where": {"to": "operator", "amount": 5, "ids": [1, "a"]}}
_APPROVALS = [
    f"native.transfer(payer, {OPERATOR.public_key}, up to 12.5 XLM)",
    f"{METER}.rebalance(payer, u32:3, {{{{args.deadline}}}})#2",
    "pool.swap(up to i128:125, bool:true, symbol:fast, bytes:00ff, void, [u64:1, [payer]])",
    'pool.note({"string": "rent"}, {"map": [[{"symbol": "a"}, {"i128": "1"}]]}, {"vec": [{"u32": 1}]})',
]
_CONFIG = f"""
[networks.mainnet]
url = "https://rpc.invalid:8443/path?key=1"
fallback_url_file = "url"
aliases.meter = "{METER}"
[networks.local]
url_env = "FUZZ_URL"
passphrase = "Standalone Network ; February 2017"
[keys.payer]
secret_file = "secret"
daily_budget_xlm = 10.5
daily_caps.mainnet.meter = 5000
[alerts]
webhook_url = "http://[::1]:1/hook"
apprise.ops.url = "json://user:word@hook.invalid:1/path?verify=no"
"""
_URL = "http://127.0.0.1:1/"

#: No piece has a slash, so that a damaged path stays in the configuration's folder or names nothing.
_PIECES = [
    *",;\t\n\r\"'. 09-+()[]{}<>=#$%&:@~_\\eE\x00\x7f\xa0²٣é€\u2028\ufeff\ud800",
    *("{{", "}}", "up to ", "\\u0000", "\\ud800", "1e999999999999999999999", "1e9999999", "1e-9999999"),
    *("nan", "inf", "-0", "null", "true", "[]", "{}", '""', "1979-05-27", "0x1f", "A1:XFD1048576"),
    *("9" * 40, "9" * 100, "9" * 5_000, "0x" + "f" * 5_000, "[" * 2_000, "a" * 300),
]
_VALUES = [None, True, 0, -1, 1.5, 10**80, "", [], {}, [[]], {"": None}]
_TOKEN = re.compile(r"\w+|\W")


def damaged(chance, text):
    tokens = _TOKEN.findall(text)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(tokens) + 1)
        new = chance.choice([[], [chance.choice(_PIECES)], chance.sample(tokens, min(1, len(tokens)))])
        tokens[at : at + chance.choice([0, 1, 1, 3])] = new
    return "".join(tokens)


def damaged_part(chance, text, pattern):
    """One match of the pattern, so that the syntax around it holds."""
    at, end = chance.choice([match.span() for match in re.finditer(pattern, text)])
    return text[:at] + chance.choice([damaged(chance, text[at:end]), chance.choice(_PIECES)]) + text[end:]


def damaged_value(chance, value):
    """One part of a JSON value, so that the damage gets past the JSON reader."""
    if isinstance(value, dict) and value and chance.random() < 0.9:
        key = chance.choice(list(value))
        if chance.random() < 0.15:
            return {damaged(chance, key) if name == key else name: each for name, each in value.items()}
        return value | {key: damaged_value(chance, value[key])}
    if isinstance(value, str) and chance.random() < 0.8:
        return damaged(chance, value)
    return chance.choice(_VALUES)


def _bytes(text):
    return text.encode(errors="surrogatepass")


def table(chance):
    text = damaged(chance, chance.choice(_TABLES))
    _read_sheet(chance, chance.choice([text, _bytes(text)]))


def workbook(chance):
    """Within the archive, since its checksums would stop any damage from outside."""
    source, file = zipfile.ZipFile(io.BytesIO(chance.choice(_WORKBOOKS))), io.BytesIO()
    victim = chance.choice([name for name in source.namelist() if re.search("sheet|book|styles|Str", name)])
    with zipfile.ZipFile(file, "w") as archive:
        for name in source.namelist():
            data = source.read(name)
            if name == victim:
                data = _bytes(damaged_part(chance, data.decode(), r'(?<==")[^"]+|(?<=>)[^<]+'))
            archive.writestr(name, data)
    _read_sheet(chance, file.getvalue())


def _read_sheet(chance, data):
    token, choices = chance.choice([None, USD]), {}
    while True:
        try:
            payees = read_sheet(data, token, choices).payees
            break
        except Unclear as unclear:
            assert unclear.question.topic not in choices, "It asks again."
            choices[unclear.question.topic] = chance.choice(unclear.question.options).value
    assert _read_back(read_payees, [payee.written() for payee in payees]) == payees


def condition(chance):
    only_if = _READ | {"test": chance.choice(_TESTS)}
    if chance.random() < 0.5:
        only_if["test"] = damaged(chance, only_if["test"])
    else:
        only_if = damaged_value(chance, only_if)
    _read_job(on=_ON, only_if=only_if)


def event_filter(chance):
    _read_job(on=damaged_value(chance, _ON))


def approval(chance):
    for text in _read_job(on=_ON, approved=[damaged_value(chance, chance.choice(_APPROVALS))])["approved"]:
        if entry := entry_in(text):
            assert str(entry_in(str(entry))) == str(entry)


def _read_job(**fields):
    [definition] = read_jobs(json.dumps({"format": 1, "jobs": [_JOB | fields]}).encode())
    written = write_definition(definition)
    assert _read_back(read_definition, json.loads(json.dumps(written))) == definition
    return written


def _read_back(read, written):
    try:
        return read(written)
    except Refused as refusal:
        raise AssertionError("It refuses what it has written.") from refusal


def configuration(chance):
    os.environ["FUZZ_URL"] = _URL
    config = damaged_part(chance, _CONFIG, chance.choice([r'(?<== ")[^"]+', r"(?<== ).+", r"(?s).+"]))
    with tempfile.TemporaryDirectory() as folder:
        files = {"url": _URL, "secret": OPERATOR.secret, "config.toml": config}
        for name, text in files.items():
            Path(folder, name).touch(0o600)
            Path(folder, name).write_bytes(_bytes(text))
        read_config(Path(folder, "config.toml"))


TARGETS = {
    each.__name__: each for each in (table, workbook, condition, event_filter, approval, configuration)
}


def attempt(target, seed):
    """Whether the input was accepted. Anything but a refusal with a message is raised."""
    try:
        target(random.Random(seed))
    except Refused as refusal:
        assert str(refusal).strip(), "The refusal says nothing."
        return False
    return True


def search(targets, first_seed, duration):
    """Returns the (name, seed) of the first failure at each place in the code. Each target gets a turn."""
    tried, accepted, seconds, failures = Counter(), Counter(), Counter(), {}
    while seconds.total() < duration or len(tried) < len(targets):
        name = min(targets, key=seconds.__getitem__)
        seed, began = first_seed + tried[name], time.perf_counter()
        try:
            accepted[name] += attempt(targets[name], seed)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (name, type(error), frame.filename, frame.lineno)) not in failures:
                failures[place] = name, seed
                print(f"{name} fails with seed {seed}:\n{traceback.format_exc()[-1_500:]}", flush=True)
        tried[name] += 1
        seconds[name] += time.perf_counter() - began
    for name in targets:
        print(f"{name:<14}{tried[name]:>11,} inputs {accepted[name]:>10,} accepted")
    return list(failures.values())


def main():
    parser = argparse.ArgumentParser(prog="serve.py fuzz", description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="in all; default: %(default)s")
    add_options(parser, TARGETS)
    options = parser.parse_args()
    sys.stdout.reconfigure(errors="backslashreplace")  # An error may quote half of a surrogate pair.
    print(f"Fuzzing for {options.seconds:g} s from --seed {options.seed}", flush=True)
    return report(parser, search(chosen(TARGETS, options), options.seed, options.seconds), "--seconds 0")


if __name__ == "__main__":
    sys.exit(main())
