"""Debian's PostgreSQL on a free port, and a wire to it that tests can cut."""

import contextlib
import itertools
import os
import pwd
import select
import shutil
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import psycopg

from support import tools
from support.waiting import free_port


class PostgresServer:
    def __init__(self):
        self.port = free_port()
        self._names = (f"state_{number}" for number in itertools.count())
        self._user = pwd.getpwnam("postgres") if os.geteuid() == 0 else None  # It will not run as root.

    def __enter__(self):
        self._folder = Path(tempfile.mkdtemp(prefix="starwheel-postgres-"))
        if self._user:
            os.chown(self._folder, self._user.pw_uid, self._user.pw_gid)
        self._run(
            "initdb",
            "--no-sync",
            "--auth=trust",
            "--username=postgres",
            "--encoding=UTF8",
            "--locale=C.UTF-8",
        )
        self.start()
        self.sql("CREATE ROLE starwheel LOGIN")
        return self

    def __exit__(self, *_):
        with contextlib.suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._run("pg_ctl", "start", "--wait", "-o", options, "-l", self._folder / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def set_password(self, password):
        """From then on the role `starwheel` must give it."""
        self.sql(psycopg.sql.SQL("ALTER ROLE starwheel PASSWORD {}").format(password))
        rules = self._folder / "data/pg_hba.conf"
        rules.write_text("host all starwheel 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n")
        self.crash()
        self.start()

    def become_replica(self):
        self._run("pg_ctl", "stop", "--wait")
        (self._folder / "data/standby.signal").touch()
        self.start()

    def new_database(self, options=""):
        """Its URL, for a role with no rights beyond it."""
        self.sql(f"CREATE DATABASE {(name := next(self._names))} OWNER starwheel {options}")
        return f"postgresql://starwheel@127.0.0.1:{self.port}/{name}"

    def fill_up(self, url, table):
        """Writes to the table fail as on a full disk, until `make_room`."""
        self.sql(
            f"""CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
            CREATE TRIGGER no_room BEFORE INSERT OR UPDATE ON {table} EXECUTE FUNCTION no_room()""",
            url,
        )

    def make_room(self, url):
        self.sql("DROP FUNCTION no_room CASCADE", url)

    def sql(self, statement, url=None):
        with psycopg.connect(
            url or f"postgresql://postgres@127.0.0.1:{self.port}", autocommit=True
        ) as session:
            cursor = session.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def _run(self, program, *arguments):
        command = [tools.postgresql() / program, "-D", self._folder / "data", *arguments]
        user = self._user and self._user.pw_uid
        subprocess.run(command, user=user, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)


class Wire:
    """While `is_cut`, nothing passes. After a request that holds `drop_after`, it breaks.

    A request that holds `cut_at` cuts it.
    """

    def __init__(self, server):
        self.is_cut = False
        self.drop_after = self.cut_at = None
        self._server = server
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._closed = threading.Event()

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def to(self, url):
        return url.replace(f":{self._server.port}/", f":{self._listener.getsockname()[1]}/")

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, client):
        with (
            client,
            contextlib.suppress(OSError),
            socket.create_connection(("127.0.0.1", self._server.port)) as server,
        ):
            loses_reply = False
            while not self._closed.wait(0.05 if self.is_cut else 0):
                for source in [] if self.is_cut else select.select([client, server], [], [], 0.05)[0]:
                    if not (data := source.recv(1 << 20)) or (source is server and loses_reply):
                        return
                    if source is client and self.drop_after is not None and self.drop_after in data:
                        loses_reply, self.drop_after = True, None
                    if source is client and self.cut_at and self.cut_at in data:
                        self.is_cut = True
                    (server if source is client else client).sendall(data)
