"""The history database's tables, and their version."""

import os
import sqlite3
import zlib
from pathlib import Path, PurePath
from urllib.parse import quote

from ...configs.errors import UserError
from .damage import Damaged

FILE_NAME = "history.sqlite"
PAGE_BYTES = 4096
_APPLICATION_ID = int.from_bytes(b"RWat")

SUMMARIES = {10: "summaries_10s", 300: "summaries_5min", 3600: "summaries_1h"}
"""The tables of summaries, by their step in seconds. Each step divides the next."""
TABLES = {0: "windows", **SUMMARIES}

# Rows are appended, and thinned from the lowest id, so nothing that is deleted depends on the wall clock.
_FIRST = f"""
CREATE TABLE meta (serial INTEGER NOT NULL, last_alarm_id INTEGER NOT NULL);
INSERT INTO meta VALUES (0, 0);
CREATE TABLE benches (name TEXT PRIMARY KEY, state BLOB NOT NULL);
CREATE TABLE alarms (id INTEGER PRIMARY KEY, bench TEXT NOT NULL, time REAL NOT NULL, data TEXT NOT NULL);
CREATE INDEX alarms_by_bench ON alarms (bench);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, bench TEXT NOT NULL, series TEXT NOT NULL);
CREATE TABLE windows (
    id INTEGER PRIMARY KEY, time REAL NOT NULL, layout INTEGER NOT NULL, data BLOB NOT NULL,
    sequence INTEGER NOT NULL, first_sample INTEGER NOT NULL,
    state TEXT NOT NULL, quality TEXT NOT NULL, verdict TEXT NOT NULL
);
CREATE INDEX windows_by_time ON windows (time, layout);
PRAGMA application_id = {_APPLICATION_ID};
""" + "".join(
    f"""
CREATE TABLE {table} (
    id INTEGER PRIMARY KEY, time INTEGER NOT NULL, layout INTEGER NOT NULL, data BLOB NOT NULL
);
CREATE UNIQUE INDEX {table}_by_time ON {table} (time, layout);
"""
    for table in SUMMARIES.values()
)

_SECOND = """
CREATE TABLE kept (
    bench TEXT NOT NULL, key TEXT NOT NULL, crc INTEGER NOT NULL, data BLOB NOT NULL, PRIMARY KEY (bench, key)
);
ALTER TABLE benches ADD COLUMN crc INTEGER;
ALTER TABLE meta ADD COLUMN notes TEXT NOT NULL DEFAULT '{}';
CREATE TABLE motors (
    id INTEGER PRIMARY KEY, bench TEXT NOT NULL, serial TEXT NOT NULL,
    started REAL NOT NULL, ended REAL NOT NULL, data TEXT NOT NULL
);
CREATE INDEX motors_by_serial ON motors (serial);
CREATE TABLE motor_memories (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE spectra (
    id INTEGER PRIMARY KEY, bench TEXT NOT NULL, motor INTEGER NOT NULL, number INTEGER NOT NULL,
    time REAL NOT NULL, speed_rpm REAL NOT NULL, data BLOB NOT NULL
);
CREATE UNIQUE INDEX spectra_by_number ON spectra (bench, motor, number);
CREATE INDEX spectra_by_time ON spectra (bench, time);
"""

_MIGRATIONS = (_FIRST, _SECOND)
"""The script that leads to each version from the one before. Append to it; never change an entry."""
VERSION = len(_MIGRATIONS)


def checksum(name: str, data: bytes) -> int:
    """SQLite checks the structure of its file, but not what the rows hold."""
    return zlib.crc32(data, zlib.crc32(name.encode()))


def file_uri(path: PurePath) -> str:
    """SQLite takes no host in a URI, so a network share's name goes into the path."""
    return "file:///" + quote(os.fsencode(path.as_posix().removeprefix("/")), safe="/:")


def pragma(connection: sqlite3.Connection, text: str) -> int:
    """The first value that a pragma gives."""
    value: int = connection.execute(f"PRAGMA {text}").fetchone()[0]
    return value


def version_of(connection: sqlite3.Connection, path: Path) -> int:
    """The schema's version, 0 if there is none yet. Refuses a database that this release cannot use."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != _APPLICATION_ID:
        raise Damaged(path, "another program made it")
    if version > VERSION:
        raise UserError(
            f"{path} was written by a newer rotorwatch (schema {version}; this one reads up to {VERSION}). "
            "Nothing was changed. Upgrade rotorwatch, or choose another storage folder."
        )
    return int(version)


def prepare(connection: sqlite3.Connection, path: Path) -> None:
    """Create the tables, or bring them to this release's version."""
    version = version_of(connection, path)
    if version == 0:
        connection.executescript(f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL")
    connection.execute("PRAGMA journal_mode = WAL")
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {number}; COMMIT")
