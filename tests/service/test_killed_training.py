import subprocess

import psutil

from support.commands import ROTORWATCH
from support.daemon import is_alive, wait_for
from support.simulated import save_wav


def test_it_leaves_no_process(tmp_path):
    for number in range(8):
        save_wav(tmp_path / f"{number}.wav", 4, seed=number, tach=False, rate_hz=12_000)
    rows = "".join(f"{number}.wav,healthy,1470\n" for number in range(8))
    (tmp_path / "m.csv").write_text("path,label,speed_rpm\n" + rows, encoding="utf-8")
    command = [ROTORWATCH, "train", tmp_path / "m.csv", "--out", tmp_path / "m.model", "--jobs", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as train:

        def family():
            """All of them, once both workers are at work."""
            children = psutil.Process(train.pid).children(recursive=True)
            workers = [child for child in children if "resource_tracker" not in " ".join(child.cmdline())]
            return sum(worker.cpu_times().user > 0.3 for worker in workers) >= 2 and children

        processes = wait_for(family)
        train.kill()
    wait_for(lambda: not any(map(is_alive, processes)), 30, "the workers to end")
    assert not (tmp_path / "m.model").exists()
