"""`starwheel backup` and `starwheel restore`, against the real process and the real host."""

import stat
from pathlib import Path

from support.backups import records_of
from support.service import Service
from support.waiting import until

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
