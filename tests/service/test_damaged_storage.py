"""Whatever is damaged or lost is kept, named in the storage alarm, and stops nothing."""

import contextlib
import shutil
import sqlite3
import sys
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np
import pytest

from rotorwatch.configs.errors import UserError
from rotorwatch.processing.signals import KEPT
from rotorwatch.service.monitor import database, storagealarm, store
from rotorwatch.service.monitor.history import HistoryReader
from rotorwatch.service.monitor.schema import file_uri
from rotorwatch.service.packing import pack_memory
from support.keeping import EPOCH, feed, keeping, tick_until

OUTER = "bearing_outer"
HISTORY = "history.sqlite"


@pytest.fixture(autouse=True)
def _no_patience(monkeypatch):
    monkeypatch.setattr(storagealarm, "RECOVERY_S", 0)
    monkeypatch.setattr(store, "RETRY_S", 0)


def keep(folder):
    return keeping(folder, max_mb=16, captures=False)


@pytest.fixture
def standing(tmp_path):
    """The alarm that stands in a folder whose daemon has stopped."""
    with keep(tmp_path) as keeper:
        keeper.note_memory("bench", pack_memory({KEPT + "level": np.ones(3)}))
        return feed(keeper, range(8), OUTER)[0]


def overwrite(name, start):
    def harm(folder):
        data = (folder / name).read_bytes()
        (folder / name).write_bytes(data[:start].ljust(len(data), b"x"))

    return harm


def execute(*statements):
    def harm(folder):
        with contextlib.closing(sqlite3.connect(folder / HISTORY)) as connection, connection:
            connection.executescript(";".join(statements))

    return harm


HARMS = {
    "header": (overwrite(HISTORY, 0), HISTORY),
    "pages": (overwrite(HISTORY, 8192), HISTORY),
    "emptied": (lambda folder: (folder / HISTORY).write_bytes(b""), HISTORY),
    "deleted": (lambda folder: (folder / HISTORY).unlink(), None),
    "older": (execute("UPDATE meta SET serial = 1, last_alarm_id = 0"), None),
    "table": (execute("DROP TABLE windows"), HISTORY),
    "meta": (execute("DELETE FROM meta"), HISTORY),
    "state": (execute("UPDATE benches SET state = x'c1' || substr(state, 2)"), "alarm-state.bin"),
    "state of version 1": (execute("UPDATE benches SET state = x'01', crc = NULL"), "alarm-state.bin"),
    "memory": (execute("UPDATE kept SET data = x'c1'"), "memory.bin"),
    "reserve": (overwrite("alarms.reserve", 0), "alarms.reserve"),
}


@pytest.mark.parametrize(("harm", "kept"), HARMS.values(), ids=HARMS)
def test_at_the_start(tmp_path, standing, harm, kept):
    harm(tmp_path)
    with keep(tmp_path) as keeper:
        assert keeper.standing("bench") == [standing]
        feed(keeper, [8], OUTER)
        alarm = tick_until(keeper, active=True)
    assert ("alarms.reserve" if kept == "alarms.reserve" else HISTORY) in alarm["detail"]
    if kept:
        (path,) = tmp_path.glob(f"damaged/*/{kept}")
        assert str(path) in alarm["detail"]
    with keep(tmp_path) as keeper:  # It stands until someone has seen it, and then does not come back.
        keeper.commit()
        assert keeper.tick(EPOCH) == []
        keeper.acknowledge("bench", "storage", EPOCH)
        cleared = tick_until(keeper, active=False)
    with keep(tmp_path) as keeper:
        keeper.commit()
        assert (keeper.tick(EPOCH), keeper.standing("bench")) == ([], [standing])
    assert HistoryReader(tmp_path).events()[-1] == cleared


def test_a_damaged_file_is_kept_as_it_was(tmp_path, standing):
    overwrite(HISTORY, 8192)(tmp_path)
    damaged = (tmp_path / HISTORY).read_bytes()
    with pytest.raises(UserError, match="is damaged"):
        HistoryReader(tmp_path).events()
    with keep(tmp_path):
        assert [path.read_bytes() for path in tmp_path.glob(f"damaged/*/{HISTORY}")] == [damaged]


@pytest.mark.parametrize("name", ["folder deleted", "deleted", "emptied"])
def test_while_it_runs(tmp_path, standing, name):
    harm = HARMS[name][0] if name in HARMS else shutil.rmtree
    with keep(tmp_path) as keeper:
        keeper.commit()
        memory = keeper.memory("bench")
        if sys.platform == "win32" and name != "emptied":
            with pytest.raises(PermissionError):  # Windows itself guards a file that is open.
                harm(tmp_path)
            assert feed(keeper, [8], OUTER) == []
            assert standing in HistoryReader(tmp_path).events()
            return
        harm(tmp_path)
        feed(keeper, [8], OUTER)
        alarm = tick_until(keeper, active=True)
        assert HISTORY in alarm["detail"]
    assert HistoryReader(tmp_path).events()[-1] == alarm
    with keep(tmp_path) as keeper:
        assert standing in keeper.standing("bench")
        assert keeper.memory("bench") == memory


def test_damage_where_nothing_writes_is_found_too(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "CHECK_S", 0)
    with keep(tmp_path) as keeper:
        feed(keeper, range(500))
    with contextlib.closing(sqlite3.connect(tmp_path / HISTORY)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'spectra'").fetchone()
    with (tmp_path / HISTORY).open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"x" * 4096)
    with keep(tmp_path) as keeper:
        keeper.note_progress("bench", {})
        keeper.commit()
        keeper.store._database._check.exception()
        keeper.note_progress("bench", {})
        assert "was damaged" in tick_until(keeper, active=True)["detail"]


def test_an_event_that_cannot_be_read_ends_nothing(tmp_path, standing):
    execute("UPDATE alarms SET data = '{'")(tmp_path)
    with keep(tmp_path) as keeper:
        assert keeper.events(0, 10) == []
        assert "was damaged" in tick_until(keeper, active=True)["detail"]


def test_a_second_loss_is_not_hidden_by_the_first(tmp_path):
    with keep(tmp_path) as keeper:
        keeper.store.note_loss("One.")
        keeper.tick(EPOCH)
        keeper.store.note_loss("Two.")
        keeper.acknowledge("bench", "storage", EPOCH)
        last = keeper.tick(EPOCH)[-1]
    assert (last["change"], last["state"], last["detail"]) == ("raised", "unacknowledged", "Two.")


def test_a_network_share_gives_a_uri_with_no_host(tmp_path):
    assert file_uri(PureWindowsPath(r"\\nas\rig 1\h.sqlite")) == "file:////nas/rig%201/h.sqlite"
    assert file_uri(PureWindowsPath(r"C:\rig\h.sqlite")) == "file:///C:/rig/h.sqlite"
    assert file_uri(PurePosixPath("/rig/h?.sqlite")) == "file:///rig/h%3F.sqlite"
