import os
import tempfile
from pathlib import Path

import psutil
import pytest
from hypothesis import settings

from support.disk import SMALL_DISK

pytest_plugins = ["support.toy"]

os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real recordings beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "recordings").is_dir():
        pytest.skip("needs the real recordings in ../shared")
    return folder


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """As `--dist loadscope`, but the page's tests stay together, so that they start one browser."""
    from xdist.scheduler import LoadScopeScheduling

    class Scheduling(LoadScopeScheduling):
        def _split_scope(self, nodeid):
            return "tests/page" if nodeid.startswith("tests/page/") else super()._split_scope(nodeid)

    return Scheduling(config, log) if config.getvalue("dist") == "loadscope" else None


@pytest.fixture
def fillable(tmp_path):
    """A folder whose disk can be made full."""
    if SMALL_DISK:
        with tempfile.TemporaryDirectory(dir=SMALL_DISK) as folder:
            yield Path(folder)
    elif psutil.LINUX:
        yield tmp_path
    else:
        pytest.skip("needs SMALL_DISK: a folder on a disk of about 200 MB that may be filled")
