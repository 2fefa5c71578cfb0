"""The tables of `Storage` in PostgreSQL, on one connection. Every method blocks.

Whichever session holds an advisory lock leads, and writes only through that session. So a leader that has
lost the lock has lost its means to write as well. Each write also checks the leader's term, which holds
even where a pooler hands one session to two clients.
"""

import os
import re
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from starwheel.errors import Refused
from starwheel.ports import Change, Range, Table
from starwheel.service.storage import LABELLED, LeadLost, latest_of

#: A leader that has said nothing for so long is taken to be frozen or cut off.
SILENT_AFTER_S = 10
_PATIENCE_S = 30  # For an answer, and a second more for each thousand changes of a write.

_CONNECTING = {
    "connect_timeout": 5,
    "application_name": "starwheel",
    "tcp_user_timeout": 1_000 * SILENT_AFTER_S,
}
_URL = re.compile(r"postgres(ql)?://([^@/]*@)?[^@?]*(\?.*)?")
_PORTS = re.compile(r"[0-9,]*")
# libpq gives a failed connection no code. What is not known to last is waited for.
_NOT_ADMITTED = re.compile(
    r"authentication failed|no password|pg_hba|does not exist|permission denied|not permitted"
)
#: Beginnings of SQLSTATEs: read-only, rolled back, out of room, locked, interrupted, failed I/O.
_PASSING = ("25006", "40", "53", "55P03", "57", "58")
_DEPOSED = "SW001"
_LOCK_CLASS = 0x5357  # With the table's own number, so that each schema has a lock of its own.

# Until a table is analysed, as after a restore, the planner would read and sort it all for one page.
_SESSION = """
SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
SET statement_timeout = 0; SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off;
"""
_SCHEMA = f"""
SELECT pg_advisory_xact_lock({_LOCK_CLASS}, 0);
CREATE TABLE IF NOT EXISTS starwheel_records (
    tab text COLLATE "C", key text COLLATE "C", text text NOT NULL, PRIMARY KEY (tab, key)
);
CREATE TABLE IF NOT EXISTS starwheel_labels (
    label text COLLATE "C" PRIMARY KEY, key text COLLATE "C" NOT NULL
);
CREATE INDEX IF NOT EXISTS starwheel_labels_by_key ON starwheel_labels (key);
CREATE TABLE IF NOT EXISTS starwheel_lead AS
    SELECT left(md5(random()::text), 8) AS id, 0::bigint AS term, ''::text AS peer;
"""
# One statement, so that a commit takes one round trip.
_WRITE = f"""
CREATE OR REPLACE PROCEDURE starwheel_write(
    led bigint, tabs text[], keys text[], texts text[], labels text[], labelled text[]
) LANGUAGE plpgsql AS $$ BEGIN
    PERFORM FROM starwheel_lead WHERE term = led FOR SHARE;
    IF NOT FOUND THEN RAISE 'another service leads' USING ERRCODE = '{_DEPOSED}'; END IF;
    DELETE FROM starwheel_records old USING unnest(tabs, keys, texts) new (tab, key, text)
        WHERE new.text IS NULL AND old.tab = new.tab AND old.key = new.key;
    INSERT INTO starwheel_records SELECT * FROM unnest(tabs, keys, texts) new (tab, key, text)
        WHERE new.text IS NOT NULL ON CONFLICT (tab, key) DO UPDATE SET text = excluded.text;
    DELETE FROM starwheel_labels old USING unnest(tabs, keys) new (tab, key)
        WHERE new.tab = '{LABELLED}' AND old.key = new.key;
    INSERT INTO starwheel_labels SELECT * FROM unnest(labels, labelled);
END $$
"""
_HOLDER = f"""
pg_locks WHERE locktype = 'advisory' AND granted AND objsubid = 2 AND classid = {_LOCK_CLASS}
    AND objid = 'starwheel_lead'::regclass
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_BY_KEY = "FROM starwheel_records WHERE tab = %(table)s AND key > %(after)s AND key < %(before)s"
_BY_LABEL = "FROM starwheel_labels WHERE label > %(after)s AND label < %(before)s"


class Down(Refused):
    """The server cannot be used now, and may be later."""


def checked_url(url: str) -> str:
    """A message never repeats it, since it may hold a password.

    libpq takes what follows a bare @ or / in a password for the address, and a password with no host after it
    for the port. Its errors quote those.
    """
    with suppress(psycopg.Error, UnicodeError):
        given = conninfo_to_dict(url)
        if _URL.fullmatch(url) and _PORTS.fullmatch(str(given.get("port", ""))):
            choice = {"target_session_attrs": "primary"} if "," in str(given.get("host")) else {}
            return make_conninfo("", **_CONNECTING | choice | given)  # type: ignore[arg-type]
    raise Refused(
        "--database takes a URL such as postgresql://user@host/name. In a password, write @ as %40, "
        "/ as %2F and % as %25."
    )


class Postgres:
    def __init__(self, conninfo: str, *, may_be_new: bool = True) -> None:
        """Raises `Down`, or `Refused` if the server is up and will not have us."""
        self._term = 0
        self._deadline: float | None = None
        self._one_at_a_time = threading.Lock()
        try:
            self._connection = psycopg.connect(conninfo, autocommit=True, client_encoding="utf8")
        except psycopg.Error as error:
            raise (Refused if _NOT_ADMITTED.search(told := _told(error)) else Down)(told) from None
        self._socket = socket.socket(fileno=os.dup(self._connection.fileno()))
        giving_up = threading.Timer(SILENT_AFTER_S, self.abort)  # Nobody else has this object yet.
        giving_up.start()
        try:
            self._prepare(may_be_new)
        except BaseException:
            self.close()
            raise
        finally:
            giving_up.cancel()

    @property
    def own_address(self) -> str:
        """This machine's, on the way to the server. Empty if that is reached through a file."""
        return self._socket.getsockname()[0] if self._socket.family != socket.AF_UNIX else ""

    @property
    def is_overdue(self) -> bool:
        """Safe from any thread."""
        deadline = self._deadline
        return deadline is not None and monotonic() > deadline

    def abort(self) -> None:
        """Safe from any thread. It ends whatever the connection waits for."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    # Who leads

    def try_to_lead(self, peer: str) -> bool:
        """`peer` tells the others how to reach this service."""
        [[has_lock]] = self._ask(
            f"SELECT pg_try_advisory_lock({_LOCK_CLASS}, 'starwheel_lead'::regclass::int)"
        )
        if has_lock:
            [[self._term]] = self._ask(
                "UPDATE starwheel_lead SET term = term + 1, peer = %s RETURNING term", [peer]
            )
            self._ask(_WRITE)
        return bool(has_lock)

    def leader(self) -> str | None:
        """Its `peer`, if there is one. One that has gone silent loses its session, and with it the lock."""
        self._ask(
            f"""SELECT pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE pid IN (SELECT pid FROM {_HOLDER})
            AND wait_event_type = 'Client' AND state_change < now() - interval '{SILENT_AFTER_S} s'"""
        )
        rows = self._ask(f"SELECT peer FROM starwheel_lead WHERE EXISTS (SELECT FROM {_HOLDER})")
        return rows[0][0] if rows else None

    def show_life(self) -> None:
        if not self._ask("SELECT FROM starwheel_lead WHERE term = %s", [self._term]):
            raise LeadLost("another service leads")

    # `Database`

    def read(self, table: Table) -> dict[str, str]:
        return dict(self._ask("SELECT key, text FROM starwheel_records WHERE tab = %s", [table]))

    def get(self, table: Table, key: str) -> str | None:
        rows = self._ask("SELECT text FROM starwheel_records WHERE tab = %s AND key = %s", [table, key])
        return rows[0][0] if rows else None

    def scan(self, table: Table, within: Range, limit: int) -> list[str]:
        query = f"SELECT text {_BY_KEY} ORDER BY key LIMIT %(limit)s"
        if within.of_labels:
            text = "SELECT text FROM starwheel_records WHERE tab = %(table)s AND key = starwheel_labels.key"
            query = f"SELECT ({text}) {_BY_LABEL} ORDER BY label LIMIT %(limit)s"
        return [text for (text,) in self._ask(query, {"table": table, "limit": limit, **within._asdict()})]

    def count(self, table: Table, within: Range) -> int:
        source = _BY_LABEL if within.of_labels else _BY_KEY
        [[count]] = self._ask(f"SELECT count(*) {source}", {"table": table, **within._asdict()})
        return int(count)

    def write(self, changes: Sequence[Change]) -> None:
        latest = latest_of(changes)
        labels = [(label, it.key) for it in latest if it.table == LABELLED for label in it.labels]
        columns = [[row[column] for row in latest] for column in range(3)]
        columns += [[row[column] for row in labels] for column in range(2)]
        # In binary: escaping every quote of a large write would keep the session silent for seconds.
        arrays = ", ".join(["%b::text[]"] * len(columns))
        self._ask(f"CALL starwheel_write(%s, {arrays})", [self._term, *columns], len(latest) / 1_000)

    def close(self) -> None:
        self._connection.close()
        self._socket.close()

    def _prepare(self, may_be_new: bool) -> None:
        try:
            [[is_replica, encoding, schema, exists]] = self._ask(
                "SELECT pg_is_in_recovery(), getdatabaseencoding(), current_schema(), "
                "to_regclass('starwheel_lead')"
            )
            if is_replica:
                raise Down("it is a replica")
            if encoding != "UTF8":
                raise Refused(f"its encoding is {encoding}, and must be UTF8")
            if not schema:
                raise Refused("the schema in its search_path does not exist, or is closed to this role")
            if not (exists or may_be_new):
                raise Refused("it holds no service's state")
            self._ask(_SESSION)
            if not exists:
                self._ask(_SCHEMA)
            [[self.id]] = self._ask("SELECT id FROM starwheel_lead")
        except LeadLost as lost:
            raise Down(str(lost)) from None

    def _ask(self, query: str, values: Any = None, longer_s: float = 0) -> list[Any]:
        """After `Refused` the server has changed nothing. After `LeadLost` it may have."""
        with self._one_at_a_time:
            self._deadline = monotonic() + _PATIENCE_S + longer_s
            try:
                cursor = self._connection.execute(query, values)
                return cursor.fetchall() if cursor.description is not None else []
            except psycopg.Error as error:
                code = error.sqlstate or ""
                if self._connection.closed or code == _DEPOSED:
                    raise LeadLost(_told(error)) from None
                raise (Down if code.startswith(_PASSING) else Refused)(_told(error)) from None
            finally:
                self._deadline = None


def _told(error: psycopg.Error) -> str:
    return error.diag.message_primary or " ".join(str(error).partition("\n")[0].split())
