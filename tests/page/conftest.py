"""One browser, one tab and one stand-in daemon for all these tests. Each test gets a bench of its own."""

import contextlib

import pytest

from rotorwatch.configs.load import build_settings
from rotorwatch.service.page import live
from support.browser import Tab, chromium, open_page
from support.standin import serving

BENCHES = [f"fan-{number}" for number in range(44)]


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def hub(tmp_path_factory):
    table = {
        "bearing": "6205",
        "bench": [
            *({"name": name} for name in BENCHES),
            {"name": "pair", "bearing": ["DE:6205", "NDE:6203"]},
        ],
        "alarms": {"on_delay_s": 1, "off_delay_s": 2, "max_shelve_s": 7200},
        "storage": {"folder": tmp_path_factory.mktemp("data"), "capture_before_s": 4, "capture_after_s": 2},
    }
    with serving(build_settings(table)) as hub, pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            live, "SHARED_S", 0
        )  # A view opens on what its test has just fed, and need not ask again.
        hub.unused = iter(BENCHES)
        yield hub


@pytest.fixture
def bench(hub):
    return next(hub.unused)


@pytest.fixture(scope="package")
def _page(browser, hub):
    viewport = {"width": 1280, "height": 400}  # Only the charts in view are painted.
    with contextlib.closing(
        open_page(browser, f"{hub.url}/#motors", viewport=viewport, has_touch=True, device_scale_factor=0.5)
    ) as page:
        yield page


@pytest.fixture
def tab(_page, hub):
    """It moves between views without loading anew, which spares it the chart library's start."""
    size = _page.viewport_size
    yield (tab := Tab(_page))
    _page.unroute_all()
    tab.open("motors")
    _page.set_viewport_size(size)
    errors, _page.errors[:] = _page.errors.copy(), []
    assert errors == []
