"""`starwheel backup` and `starwheel restore`, against the real process and the real host."""

import stat
from pathlib import Path

from support.backups import backup_of, move_out, records_of
from support.service import Service
from support.waiting import until
from support.world import HOUR, World, virtual

TICK = {
    "name": "Tick",
    "schedule": "every 2s",
    "contract": "meter",
    "function": "snapshot",
    "args": {"meter": "m1", "at": "{{at}}"},
}


def landed(service):
    return {run["id"].partition("@")[2] for run in service.get("api/runs?state=succeeded")["runs"]}


def test_a_running_service_is_backed_up_and_restored_into_a_new_state_and_a_running_one(tmp_path):
    file = tmp_path / "backup.jsonl"
    with Service(tmp_path / "old", jobs=[TICK]) as old:
        old.wait_for_sandbox()
        until(lambda: len(landed(old)) >= 2, 120, "two calls")
        before = landed(old)
        assert old.cli("backup", file).returncode == 0
        taken = file.read_bytes()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        for secret in (old.operator_token, "://", old.wait_for_sandbox().get("operator_seed", "seed")):
            assert secret.encode() not in taken
        refused = old.cli("backup", file, f"--token-file={old.state}/viewer.token")
        assert (refused.returncode, file.read_bytes()) == (2, taken)
        assert "is not a backup" in old.cli("backup", old.jobs_file).stderr
    assert old.cli("backup", tmp_path / "stopped.jsonl").returncode == 0
    assert any("job" in each for each in records_of((tmp_path / "stopped.jsonl").read_bytes()))
    assert {each.name for each in tmp_path.iterdir()} == {"old", "backup.jsonl", "stopped.jsonl"}

    new = Service(tmp_path / "new")
    (tmp_path / "cut.jsonl").write_bytes(taken[:-100])
    cut = new.cli("restore", tmp_path / "cut.jsonl")
    assert (cut.returncode, "cut short" in cut.stderr) == (2, True)
    assert "1 new" in new.cli("restore", file, "--dry-run").stdout
    assert "Restored. Jobs: 1 new" in new.cli("restore", file).stdout
    with new:
        new.wait_for_sandbox()
        [job] = new.ask("list")
        assert job["state"] == "paused" and before <= landed(new)
        assert "here already." in new.cli("restore", file).stdout.splitlines()[-1]
        assert new.cli("restore", tmp_path / "stopped.jsonl").returncode == 0
        restored = landed(new)
        new.ask("act", action="resume", ids=[job["id"]])
        until(lambda: landed(new) - restored, 120, "a call on the new sandbox")
        older = Path(__file__).parents[1] / "jobfiles/fixtures/backup-v1.json"
        assert "Restored. Jobs: 4 new" in new.cli("restore", older).stdout


def test_from_a_restore_to_running_jobs(tmp_path):
    jobs = [
        TICK | {"name": name, "schedule": "every 1d"} for name in ("A", "B", "Idle", "Kept", "Known", "Snap")
    ]
    file = tmp_path / "backup.jsonl"
    with Service(tmp_path / "old", jobs=jobs) as old:
        old.cli("pause", "Idle")
        old.cli("backup", file)
    new = Service(tmp_path / "new", jobs=jobs[:-1])
    assert "resume --restored" in new.cli("restore", file).stdout.splitlines()[-1]

    def states():
        return {job["name"]: job["state"] for job in new.get("api/jobs")}

    with new:
        new.wait_for_sandbox()
        assert states()["Snap"] == "cancelled" and new.ask("health")["code"] == "Why.RESTORED"
        assert "resume --restored" in new.cli("resume", "--all").stdout
        assert "on purpose" in new.cli("pause", "Kept").stdout
        assert new.cli("acknowledge", "Known").returncode == 0
        assert new.cli("resume", "--restored").stdout == "Resumed “A”.\nResumed “B”.\n"
        assert new.ask("health") is None
        assert new.cli("resume", "Idle", "Typo").returncode == 2 and states()["Idle"] == "paused"
        assert new.cli("resume", "Idle", "Kept").stdout.count("Resumed") == 2
        assert new.cli("pause", "A", "B").stdout.count("Paused") == 2
        (other := tmp_path / "other.json").write_bytes(old.jobs_file.read_bytes())
        assert f"came from {new.jobs_file}" in new.cli("apply", other, "--dry-run").stdout
        assert "came from" not in new.cli("apply", new.jobs_file, "--dry-run").stdout
        assert "begin with http://" in new.cli("jobs", "--url=127.0.0.1:1").stderr


@virtual
async def take_from_a_tab(folder):
    tab = World()
    await tab.load()
    await tab.create("every 1h")
    await tab.run(HOUR + 50)
    (folder / "in-flight").write_bytes(await backup_of(tab))
    await tab.run(HOUR // 2)
    (folder / "handover").write_bytes(await move_out(tab))


def test_a_handover_makes_a_new_state_only_on_purpose(tmp_path):
    take_from_a_tab(tmp_path)
    service, typo = Service(tmp_path), tmp_path / "servcie"
    restore = "restore", "handover", f"--state={typo}"
    assert f"no service's state in {typo}" in service.cli(*restore, "--dry-run").stdout
    assert "add --yes" in service.cli(*restore).stderr and not typo.exists()
    assert f"A new state was made in {typo}" in service.cli(*restore, "--yes").stdout


def test_a_call_that_was_in_flight_is_resolved(tmp_path):
    take_from_a_tab(tmp_path)
    service = Service(tmp_path, sandbox=False)
    service.cli("restore", "in-flight")
    with service:
        assert "resume it by name" in service.cli("resume", "--restored").stdout
        [run] = service.get("api/runs?state=unknown")["runs"]
        assert service.cli("resolve", run["id"], "--landed").stdout.endswith("#0 landed.\n")
        assert not service.get("api/runs?state=unknown")["runs"]
        assert service.cli("resolve", f"{run['id']}#0", "--not-landed").returncode == 2
