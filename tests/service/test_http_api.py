"""The HTTP API of the real process, and its page in the docs."""

import dataclasses
import json
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from stellar_sdk import Keypair

from starwheel.api import commands, queries
from starwheel.api.requests import LocalCommand, Query, Request
from starwheel.model.reasons import Why
from starwheel.service.web.answers import readable
from starwheel.service.web.listing import ListedJob
from support.server import ROOT
from support.service import Service, rare_job
from support.waiting import until

DOCS = (ROOT / "docs/http-api.md").read_text(encoding="utf-8")
REQUESTS = {
    kind.wire_name: kind
    for module in (commands, queries)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Request) and hasattr(kind, "wire_name")
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    config, env = '[keys.unfunded]\nsecret_env = "SEED"', {"SEED": Keypair.random().secret}
    with Service(tmp_path_factory.mktemp("api"), config=config, env=env) as service:
        service.wait_for_sandbox()
        yield service


def shown_of(actual, shown):
    """`actual` without the fields that the docs leave out."""
    if isinstance(shown, dict) and isinstance(actual, dict):
        return {name: shown_of(value, shown[name]) for name, value in actual.items() if name in shown}
    if isinstance(shown, list) and isinstance(actual, list) and len(shown) == len(actual):
        return list(map(shown_of, actual, shown))
    return actual


def test_the_examples_in_the_docs_answer_as_shown(service):
    running = service()
    env = os.environ | {"URL": running.url[:-1], "AUTH": f"Authorization: Bearer {running.operator_token}"}
    examples = re.findall(r"```sh\n(.*?)```\n```json\n(.*?)```", DOCS, re.DOTALL)
    assert len(examples) == DOCS.count("curl ") > 0
    for command, answer in examples:
        output = subprocess.check_output(["sh", "-c", command], env=env | {"no_proxy": "*"})
        assert shown_of(json.loads(output), json.loads(answer)) == json.loads(answer)


def test_the_docs_list_every_request_with_its_role_and_parameters():
    def parameter(field):
        is_required = field.default is field.default_factory is dataclasses.MISSING
        return f"`{field.name}`" if is_required else f"[`{field.name}`]"

    rows = re.findall(r"^\| `(\w+)` \| (viewer|operator) \|(.*?)\|", DOCS, re.MULTILINE)
    assert {name: (role, given.strip()) for name, role, given in rows} == {
        name: (
            "viewer" if issubclass(kind, Query) else "operator",
            ", ".join(map(parameter, dataclasses.fields(kind))),
        )
        for name, kind in REQUESTS.items()
    }
    assert ", ".join(f"`{field.name}`" for field in dataclasses.fields(ListedJob)) in DOCS


@pytest.mark.parametrize("name", REQUESTS)
def test_every_request_is_there_for_just_those_who_may_send_it(shared, name):
    def send(token):
        return shared.http("POST", f"api/{name}", {"no_such_field": 1}, token=token)

    assert not issubclass(REQUESTS[name], LocalCommand)
    assert send("").status == 401
    assert send(shared.operator_token).status == 400
    assert send(shared.viewer_token).status == (400 if issubclass(REQUESTS[name], Query) else 403)


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "words"),
    [
        ("POST", "api/list", b"{", 400, "not JSON"),
        ("POST", "api/list", b"\xff\xfe\x00", 400, "not JSON"),
        ("POST", "api/list", b"[" * 100_000, 400, "not JSON"),
        ("POST", "api/list", b"[]", 400, "must be an object"),
        ("POST", "api/nothing", b"", 404, "api/nothing"),
        ("GET", "api/a/b", None, 404, "api/a/b"),
        ("GET", "api/pause_all", None, 405, "POST"),
        ("GET", "api/runs?limit=many", None, 400, "whole number"),
        ("GET", "api/runs?limit=201", None, 400, "1 to 200"),
        ("GET", "api/runs?jbo=1", None, 400, "jbo"),
        ("GET", "api/jobs?state=paused", None, 400, "no parameters"),
        ("POST", "api/create", b" " * 1_000_001, 413, "1,000,000"),
        ("POST", "api/tokens", b'{"name": "a", "role": "root"}', 400, "operator or viewer"),
        ("POST", "api/tokens", b'{"name": "(start-up)", "role": "viewer"}', 400, "A name is"),
        ("POST", "api/tokens", b'{"name": "viewer", "role": "viewer"}', 400, "already"),
        ("POST", "api/session", b'{"token": 1}', 400, "token"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_in_json(shared, method, path, body, status, words):
    reply = shared.http(method, path, body)
    assert reply.status == status
    assert words in reply.json["refused"] == reply.json["reason"]["text"]


def test_a_key_makes_a_command_happen_once_even_across_a_kill(service):
    running = service()

    def create(_=None):
        return running.http(
            "POST", "api/create", {"job": rare_job("A")}, headers={"Idempotency-Key": "k"}
        ).json

    answers = [create(), create()]
    running.kill()
    running.start()
    assert [*answers, create()] == [{"result": 1}] * 3
    assert running.http("POST", "api/create", {"job": rare_job("A")}).status == 400

    def send(job):
        return running.http("POST", "api/create", {"job": job}, headers={"Idempotency-Key": "k"})

    assert send(dict(reversed(rare_job("A").items()))).json == {"result": 1}
    other = send(rare_job("B"))
    assert (other.status, other.json["reason"]["code"]) == (400, "Problem.ID_REUSED")
    assert [job["name"] for job in running.get("api/jobs")] == ["A"]


def test_a_slow_command_that_is_sent_again_meanwhile_happens_once(shared):
    payer = {"payer": {"network": "sandbox", "key": "unfunded"}}
    with ThreadPoolExecutor(4) as pool:
        replies = list(
            pool.map(
                lambda _: shared.http("POST", "api/fund", payer, headers={"Idempotency-Key": "f"}), range(4)
            )
        )
    assert [reply.json for reply in replies] == [{"result": None}] * 4
    assert [entry["did"]["code"] for entry in shared.get("api/audit")].count("Did.FUNDED") == 1


def test_the_listings_show_a_run_on_the_real_ledger(shared):
    job = shared.ask("create", job=rare_job("By hand"))
    shared.ask("act", action="run_now", ids=[job])
    [run] = until(lambda: shared.get(f"api/runs?job={job}&state=succeeded")["runs"])
    assert shared.rpc("getTransaction", hash=run["tally"]["hash"])["status"] == "SUCCESS"
    [listed] = [each for each in shared.get("api/jobs", shared.viewer_token) if each["id"] == job]
    assert (listed["last_run"]["id"], listed["last_run"]["state"]) == (run["id"], "succeeded")


def test_only_real_reasons_get_a_sentence():
    lookalike = {"code": "Why.PAUSED", "data": {}, "because": None}
    assert readable([Why.PAUSED(), lookalike]) == [lookalike | {"text": "The job was paused."}, lookalike]
