import socket
import subprocess
import sys

import pytest

from starwheel.host.site import handlers
from support.server import STARWHEEL, environment
from support.waiting import free_port, until


def refusal(*args, **env):
    done = subprocess.run(
        [*STARWHEEL, *map(str, args)], env=environment(**env), capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.count("starwheel: ") == 1
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["launch"], "invalid choice"),
        (["serve", "--port=70000"], "--port: must be"),
        (["serve", "--ledger-seconds=nan"], "--ledger-seconds: must be"),
        (["build", "site", "--handlers=absent.py"], "absent.py: No such file"),
    ],
)
def test_bad_input_gets_one_line(args, cause):
    [line] = refusal(*args).splitlines()
    assert cause in line


def test_a_reader_that_stops_early_causes_no_traceback():
    command = [*STARWHEEL, "next", "every 1s", "-n", "10000"]
    with subprocess.Popen(
        command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


def test_a_busy_port_is_not_swapped_for_another():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"port {port} is in use" in refusal("serve", f"--port={port}", "--no-browser")


def test_missing_npm_says_what_to_install(tmp_path):
    assert "install Node.js" in refusal("build", tmp_path / "site", PATH="", STARWHEEL_CACHE=tmp_path)


def test_a_syntax_error_in_the_handlers_is_shown_with_its_place(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("import starwheel\ndef broken(:\n")
    message = refusal("serve", f"--port={free_port()}", "--no-browser", f"--handlers={file}")
    assert f'"{file}", line 2' in message
    assert "SyntaxError" in message


def test_handlers_may_use_syntax_that_only_the_browsers_python_has(tmp_path):
    file = tmp_path / "mine.py"
    file.write_bytes(b't"{1}"')
    assert handlers.read_checked(file) == b't"{1}"'


def test_the_browser_is_opened_on_the_page(tmp_path):
    opened, port = tmp_path / "opened", free_port()
    browser = f"{sys.executable} -c 'import sys; open(sys.argv[1], \"w\").write(sys.argv[2])' {opened} %s"
    command = [*STARWHEEL, "serve", "--no-sandbox", f"--port={port}"]
    with subprocess.Popen(command, env=environment(BROWSER=browser)) as server:
        try:
            assert until(lambda: opened.exists() and opened.read_text()) == f"http://127.0.0.1:{port}/"
        finally:
            server.terminate()
