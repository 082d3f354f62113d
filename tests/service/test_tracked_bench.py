"""A bench with only a speed range, from training to the daemon."""

import rotorwatch
from support.commands import invoke, json_lines
from support.daemon import Daemon
from support.simulated import save_wav


def save(path, seconds, fault, speed):
    return save_wav(path, seconds, fault, tach=False, channels=1, speed=speed)


def test_the_daemon_tracks_a_ramp_by_a_models_pattern_just_as_replay_does(tmp_path):
    save(tmp_path / "sound.wav", 6, None, [[0, 1300], [6, 2200]])
    (tmp_path / "list.csv").write_text("path,label,speed_rpm,scale\nsound.wav,healthy,1000-2600,1\n")
    model = tmp_path / "motor.model"
    invoke("train", tmp_path / "list.csv", "--bearing", 6205, "--out", model)
    orders = [round(order, 1) for order, _ in rotorwatch.load_model(model).setup.order_pattern]
    assert {1, 2} <= set(orders)

    path = save(tmp_path / "worn.wav", 5, "bearing_outer", [[0, 2100], [5, 1400]])
    output = invoke("replay", path, "--rpm", "1000-2600", "--scale", 1, "--model", model, "--jsonl")
    replayed = json_lines(output, "diagnosis")
    assert (replayed[-1]["speed_source"], replayed[-1]["verdict"]) == ("signal", "bearing_outer")

    source = f"source = {{ kind = 'replay', files = ['{path}'], real_time = false }}"
    with Daemon(tmp_path, f"rpm = '1000-2600'\nscale = 1\nmodel = '{model}'\n{source}") as daemon:
        daemon.wait_for_exit()
        live = daemon.heard("diagnosis")
    keys = ("first_sample", "speed_rpm", "beliefs")
    assert live
    assert [[d[key] for key in keys] for d in live] == [
        [d[key] for key in keys] for d in replayed[-len(live) :]
    ]
