"""The short form of benchmarks/faults.py."""

from support.chaos import run_chaos
from support.disk import SMALL_DISK


def test_no_alarm_or_window_goes_missing_under_faults(tmp_path, fillable):
    done, checks = run_chaos(tmp_path, 6, seed=1, small_disk=SMALL_DISK and fillable, page=False)
    assert done["full disk"] == done["loss of sensors"] == done["damage: history overwritten"] == 1
    assert [name for name, held in checks.items() if not held] == []
