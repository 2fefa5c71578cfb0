import json

import pytest

from starwheel.errors import Refused
from starwheel.host.site import export, headers
from starwheel.host.site.files import read_tree, write_tree


def site(version):
    return {"index.html": f"app-{version}".encode(), f"app-{version}/static/boot.js": b"boot"}


def test_a_rebuild_keeps_the_previous_build_and_all_files_of_others(tmp_path):
    write_tree({"CNAME": b"example.org", "app-mine/notes.txt": b"notes"}, tmp_path)
    for version in (1, 2):
        export.write(site(version), tmp_path)
    (tmp_path / "app-2/mine.txt").touch()
    for version in (3, 4, 4):
        export.write(site(version), tmp_path)

    assert sorted(read_tree(tmp_path, "app-*/**/*")) == [
        "app-2/mine.txt",
        "app-3/static/boot.js",
        "app-4/static/boot.js",
        "app-mine/notes.txt",
    ]
    assert not (tmp_path / "app-1").exists()
    assert (tmp_path / "CNAME").read_text() == "example.org"
    assert (tmp_path / "index.html").read_text() == "app-4"


@pytest.mark.parametrize("name", ["index.html", "_headers"])
@pytest.mark.parametrize("built_before", [False, True])
def test_a_file_that_someone_else_wrote_is_not_overwritten(tmp_path, name, built_before):
    if built_before:
        export.write(site(1), tmp_path)
    (tmp_path / name).write_text("mine")
    before = read_tree(tmp_path)
    with pytest.raises(Refused, match=name):
        export.write(site(2), tmp_path)
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize("record", ['{"format": 2, "builds": []}', "{", '{"format": 1, "builds": [7]}'])
def test_a_record_that_is_newer_or_damaged_is_left_alone(tmp_path, record):
    (tmp_path / export.RECORD).write_text(record)
    with pytest.raises(Refused, match="damaged or from a newer"):
        export.write(site(1), tmp_path)
    assert (tmp_path / export.RECORD).read_text() == record


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "site").touch()
    with pytest.raises(Refused, match="cannot write"):
        export.write(site(1), tmp_path / "site")


def test_every_host_gets_every_header(tmp_path):
    export.write(site(1), tmp_path)
    assert json.loads((tmp_path / "vercel.json").read_text())["headers"]
    for file in ("_headers", "vercel.json", ".htaccess", "nginx.conf"):
        text = (tmp_path / file).read_text()
        for name, value in (headers.SECURITY | headers.ISOLATION).items():
            assert name in text and value in text
