"""A real mosquitto on loopback, and a client that listens to it."""

import getpass
import json
import socket

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from rotorwatch.service.daemon.claims import free_ports

from .daemon import wait_for
from .programs import start_program

# On Windows it is stopped with no warning, so it must save as it goes.
PERSISTENT = "allow_anonymous true\npersistence true\nautosave_interval 1\nautosave_on_changes true"


class Broker:
    """Unless `settings` are `PERSISTENT`, it forgets all when it stops. Their paths start in `folder`."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_ports(1)
        self.address = f"mqtt://127.0.0.1:{self.port}"
        self._folder = folder
        (folder / "mosquitto.conf").write_text(
            f"user {getpass.getuser()}\nlog_dest none\nlistener {self.port} 127.0.0.1\n{settings}\n",
            encoding="utf-8",
            newline="\n",
        )

    def start(self):
        self._process = start_program(self._folder, "mosquitto", "-c", "mosquitto.conf")
        wait_for(self._is_listening, 20, "mosquitto")
        return self

    def stop(self):
        self._process.terminate()
        self._process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.stop()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Listener:
    """Hears all topics. With a `name`, the broker keeps its messages while it is away."""

    def __init__(self, broker, name="", prepare=lambda client: None):
        self.heard = []
        self._client = client = Client(CallbackAPIVersion.VERSION2, name, clean_session=not name)
        prepare(client)
        client.reconnect_delay_set(1, 1)
        client.on_connect = lambda *_: client.subscribe("#", qos=1)
        client.on_message = lambda _client, _data, message: self.heard.append(message)
        client.connect("127.0.0.1", broker.port)
        client.loop_start()

    def all(self, topic):
        payloads = [message.payload for message in self.heard if message.topic == topic]
        return [json.loads(payload) if payload.startswith(b"{") else payload.decode() for payload in payloads]

    def expect(self, topic, word=None, **fields):
        """Wait until the topic's last message is `word`, or has these fields."""

        def last():
            return any(got == word if word else fields.items() <= got.items() for got in self.all(topic)[-1:])

        wait_for(last, 60, f"{topic} to be {word or fields}")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._client.disconnect()
        self._client.loop_stop()
