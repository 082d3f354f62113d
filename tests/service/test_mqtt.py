import contextlib
import json
import os
import subprocess
from types import SimpleNamespace

import pytest

from rotorwatch.configs.errors import UserError
from rotorwatch.configs.load import build_settings
from rotorwatch.configs.mqtt import parse_broker
from rotorwatch.service.mqtt.backlog import MAX_HELD, MissedEvents
from rotorwatch.service.mqtt.mirror import Mirror
from support.broker import PERSISTENT, Broker, Listener
from support.commands import ROTORWATCH, invoke
from support.daemon import Daemon, wait_for
from support.programs import start_program

FAULTY = """
name = "pump"
bearing = "6205"
alarms = {on_delay_s = 0.5}
source = {kind = "simulator", rate_hz = 12800, faults = [{fault = "bearing_outer"}]}
rpm = 2940
"""
ALARM = "plant/bench/pump/alarm/bearing_outer"


@contextlib.contextmanager
def bridge(folder, endpoint, broker, *options, **variables):
    command = [ROTORWATCH, "mqtt", endpoint, "--broker", broker, "--prefix", "plant", *options]
    with (folder / "bridge.txt").open("ab") as log:
        process = subprocess.Popen(command, stderr=log, env=os.environ | variables)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def bridge_log(folder):
    return (folder / "bridge.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    Broker(folder).start().stop()  # Without mosquitto, skip at once.
    with Daemon(folder, FAULTY) as daemon:
        daemon.wait_for(lambda: daemon.heard("alarm"))
        yield daemon


def test_state_is_retained_through_a_broker_that_forgets_and_a_killed_bridge_leaves_its_will(
    daemon, tmp_path
):
    with Broker(tmp_path) as broker, bridge(tmp_path, daemon.endpoint, broker.address) as process:
        with Listener(broker) as first:
            first.expect("plant/bridge", "online")
        broker.stop()
        broker.start()
        with Listener(broker) as second:
            second.expect("plant/bridge", "online")
        with Listener(broker) as late:
            late.expect(ALARM, active=True, bench="pump")
            late.expect("plant/bench/pump/status", stale=False, verdict="bearing_outer")
            assert all(message.retain for message in late.heard if message.topic == ALARM)
            process.kill()
            late.expect("plant/bridge", "offline")


def test_events_wait_for_the_broker_and_a_new_bridge_clears_what_ended_meanwhile(daemon, tmp_path):
    odd = "plant/bench/pump/alarm/sensor:ch0"
    with Broker(tmp_path, PERSISTENT) as broker, Listener(broker, "scada") as scada:
        with bridge(tmp_path, daemon.endpoint, broker.address):
            scada.expect("plant/bridge", "online")
            broker.stop()
            wait_for(lambda: "keeps trying" in bridge_log(tmp_path))
            events = daemon.control.acknowledge("pump", "bearing_outer")
            events += daemon.control.shelve("pump", "sensor:ch0", 600)
            broker.start()
            scada.expect(ALARM, state="acknowledged")
            scada.expect(odd, state="shelved")
            assert scada.all("plant/bench/pump/event")[-2:] == events
        scada.expect("plant/bridge", "offline")
        (missed,) = daemon.control.unshelve("pump", "sensor:ch0")
        with bridge(tmp_path, daemon.endpoint, broker.address):
            scada.expect(odd, state="normal", active=False)
            assert scada.all(ALARM)[-1]["active"]
            scada.expect("plant/bench/pump/event", id=missed["id"])


def test_tls_and_a_password(daemon, tmp_path):
    certificate = tmp_path / "certificate.pem"
    new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=broker"
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    for command in (f"openssl {new} {names}", "mosquitto_passwd -c -b passwords rig s3cret"):
        assert start_program(tmp_path, *command.split()).wait() == 0

    def sign_in(client):
        client.username_pw_set("rig", "s3cret")
        client.tls_set(certificate)

    settings = "certfile certificate.pem\nkeyfile key.pem\npassword_file passwords"
    with Broker(tmp_path, settings) as broker, Listener(broker, prepare=sign_in) as listener:
        start = tmp_path, daemon.endpoint, broker.address.replace("mqtt:", "mqtts:"), "--username", "rig"
        with bridge(*start, ROTORWATCH_MQTT_PASSWORD="s3cret"):
            wait_for(lambda: "certificate" in bridge_log(tmp_path))
        with bridge(*start, "--ca-file", certificate, ROTORWATCH_MQTT_PASSWORD="mistyped"):
            wait_for(lambda: "check its user name and password" in bridge_log(tmp_path))
        assert not listener.heard
        with bridge(*start, "--ca-file", certificate, ROTORWATCH_MQTT_PASSWORD="s3cret"):
            listener.expect("plant/bridge", "online")
    assert "s3cret" not in bridge_log(tmp_path)


def test_a_silent_daemon_does_not_read_as_healthy(daemon, tmp_path):
    with (
        Broker(tmp_path) as broker,
        Listener(broker) as listener,
        bridge(tmp_path, daemon.endpoint, broker.address),
    ):
        listener.expect("plant/bridge", "online")
        hub = daemon.children()["hub"]
        hub.suspend()
        try:
            listener.expect("plant/bridge", "daemon_silent")
            listener.expect("plant/bench/pump/status", stale=True, verdict="unknown")
        finally:
            hub.resume()
        listener.expect("plant/bridge", "online")


def test_the_daemon_s_own_bridge_sends_the_events_from_before_a_restart(tmp_path):
    broker = Broker(tmp_path, PERSISTENT)
    table = f'[mqtt]\nbroker = "{broker.address}"\nprefix = "plant"\ninterval_s = 1'
    with broker, Listener(broker, "scada") as listener, Daemon(tmp_path, FAULTY + table) as daemon:
        listener.expect(ALARM, active=True)
        listener.expect("plant/bench/pump/diagnosis", verdict="bearing_outer")
        broker.stop()
        daemon.control.start_motor(None, "M1")
        daemon.control.stop()
        assert daemon.wait_for_exit() == 0
        broker.start()
        daemon.start()
        listener.expect("plant/bench/pump/event", name="bearing_outer", change="raised", serial="M1")
        events = list({event["id"]: event for event in listener.all("plant/bench/pump/event")}.values())
        assert events == daemon.control.events()[: len(events)]
        listener.expect("plant/bench/pump/status", serial="M1", stale=False)
        daemon.control.stop()
        assert daemon.wait_for_exit() == 0
        listener.expect("plant/bridge", "offline")
        listener.expect("plant/bench/pump/status", stale=True, verdict="unknown", severity=None)


def drain(mirror):
    sent = []
    while publication := mirror.next():
        mirror.sent(publication)
        sent.append(publication)
    return sent


def status(**changes):
    fields = {
        "stale": False,
        "verdict": "healthy",
        "state": "steady",
        "source_state": "running",
        "problem": None,
    }
    return {"type": "status", "bench": "b", "run": "1", "time": 0, "alarms": [], **fields} | changes


def test_a_name_stays_in_one_topic_level():
    mirror = Mirror("p", 5)
    mirror.hear({"type": "alarm", "bench": "b", "name": "sensor:Dev1/ai0 #+", "state": "unacknowledged"}, 0)
    assert [each.topic for each in drain(mirror)] == ["p/bench/b/alarm/sensor:Dev1%2Fai0%20%23%2B"]


def test_a_status_is_sent_when_it_changes_or_its_interval_is_up():
    mirror, sent = Mirror("p", 5), []
    for second in range(12):
        mirror.hear(status(time=second, verdict="healthy" if second < 7 else "unbalance"), second)
        sent += [json.loads(each.payload)["time"] for each in drain(mirror) if each.topic.endswith("status")]
    assert sent == [0, 5, 7]


def test_a_bench_that_is_gone_does_not_stay_healthy():
    mirror = Mirror("p", 5)
    mirror.find_retained("p/bench/old/status", json.dumps(status(bench="old")).encode())
    mirror.hear(status(bench="renamed"), 0)
    mirror.hear(status(run="2"), 1)
    statuses = [json.loads(each.payload) for each in drain(mirror) if each.topic.endswith("status")]
    assert {each["bench"]: each["verdict"] for each in statuses} == {
        "old": "unknown",
        "renamed": "unknown",
        "b": "healthy",
    }


def test_a_long_outage_loses_no_event_and_holds_few():
    stored = [{"type": "alarm", "id": number} for number in range(1, 3 * MAX_HELD)]
    control = SimpleNamespace(
        bookmark=lambda *_: 0, events=lambda after, limit: stored[after : after + limit]
    )
    backlog, sent = MissedEvents(control, "bridge"), []
    for message in (status(last_alarm_id=0), *stored):
        backlog.hear(message)
        backlog.work()
    while backlog.events:
        assert len(backlog.events) <= MAX_HELD
        sent.append(backlog.events.popleft())
        backlog.work()
    assert sent == stored


@pytest.mark.parametrize(
    "payload", [b"", b"\xff", b"[]", b"[" * 10**5, b'{"bench":"b","name":"y","state":"x"}'], ids=len
)
def test_what_others_retained_is_left_alone(payload):
    mirror = Mirror("p", 5)
    mirror.find_retained("p/bench/b/alarm/x", payload)
    mirror.hear(status(), 0)
    assert [each.topic for each in drain(mirror)] == ["p/bench/b/status", "p/bridge"]


def test_addresses():
    assert parse_broker("localhost") == ("localhost", 1883, False)
    assert parse_broker("mqtts://[::1]") == ("::1", 8883, True)
    assert parse_broker("mqtt://127.0.0.1:2000/") == ("127.0.0.1", 2000, False)


@pytest.mark.parametrize(
    ("table", "remedy"),
    [
        ({"broker": "mqtt://rig:s3cret@localhost"}, "no user name or password"),
        ({"broker": "localhost:0"}, "write it like"),
        ({"broker": "localhost", "ca_file": "ca.pem"}, "mqtts://"),
        ({"password": "s3cret"}, "needs a username"),
        ({"prefix": "plant/#"}, "without . or #"),
    ],
)
def test_bad_settings_are_refused_without_repeating_a_password(table, remedy):
    with pytest.raises(UserError, match=remedy) as refusal:
        build_settings({"mqtt": table})
    assert "s3cret" not in str(refusal.value)


def test_the_command_needs_a_broker():
    with pytest.raises(UserError, match="--broker"):
        invoke("mqtt")
