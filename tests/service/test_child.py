from types import SimpleNamespace
from unittest.mock import Mock

from rotorwatch.service.daemon import child as child_module
from rotorwatch.service.daemon.child import Child


def test_a_start_that_was_killed_gets_longer_but_a_hang_at_work_does_not(monkeypatch):
    process = Mock()
    context = SimpleNamespace(Process=lambda **_: process)
    monkeypatch.setattr(child_module, "multiprocessing", SimpleNamespace(get_context=lambda _: context))
    monkeypatch.setattr(child_module, "hold_stop_requests", lambda _: None)
    child = Child("hub", ".hub", Mock(), hang_s=1)

    def seconds_until_killed(*, at_work):
        process.kill.reset_mock()
        child.watch(60)
        if at_work:
            child.pulse.beat()
        child.watch(0)
        seconds = next(second for second in range(100) if child.watch(1) or process.kill.called)
        process.is_alive.return_value = False
        child.watch(0)
        process.is_alive.return_value = True
        return seconds

    assert [seconds_until_killed(at_work=False) for _ in range(5)] == [6, 12, 24, 48, 48]
    assert seconds_until_killed(at_work=True) == 1
