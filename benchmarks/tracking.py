"""Speed tracked from the signal: how right it is, and whether faults still alarm."""

import logging
import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np
import soundfile
import soxr

import rotorwatch
from tests.support.recordings import bearing, manifest, replay
from tests.support.shafts import square_tach

RAMP_SECONDS = (1, 3, 5, 7, 9)
RAMP_RPM = {
    "healthy_900-2700_load0": (1113, 1493, 1875, 2254, 2645),
    "healthy_900-2700_load1": (1122, 1505, 1898, 2277, 2656),
    "healthy_2700-900_load0": (2501, 2119, 1735, 1348, 967),
    "healthy_2700-900_load1": (2496, 2119, 1738, 1346, 967),
}
"""Model-labelled, by a Viterbi path through each whole recording's spectrogram."""
CHOSEN_ON = ("adi-rig", "adi-rig-2400", "cwru-drive", "cwru-healthy", "ottawa-motor", "ottawa-healthy-speeds")
CHECKED_ON = ("hit-mfs", "uestc", "phm-tach")
FAINT_SHAFT = "ims-four"
LOOSELY_STATED = ("adi-rig", "adi-rig-2400", "uestc")
SWING, SWING_S = 0.25, 8


def read(row, seconds=10):
    with soundfile.SoundFile(row["path"]) as file:
        signal = file.read(seconds * file.samplerate, "float32", always_2d=True).T
        return (signal[:2] if "true_rpm" in row else signal) * np.float32(row["scale"]), file.samplerate


def in_doubt(diagnosis):
    return not diagnosis["checked"]


def ramps():
    """The ottawa ramps, given 800-3700."""
    for row in manifest("ottawa-ramps"):
        diagnoses, _ = replay(row["path"], "--rpm", "800-3700", "--scale", row["scale"])
        times = [(d["first_sample"] + d["samples"] / 2) / d["rate_hz"] for d in diagnoses]
        speeds = np.interp(RAMP_SECONDS, times, [d["speed_rpm"] for d in diagnoses])
        error = np.abs(speeds / RAMP_RPM[Path(row["path"]).stem] - 1).max()
        print(f"{Path(row['path']).stem}: within {100 * error:.2f} %")


def outcomes(folder):
    """For each range, the recordings that are right in most windows, and those ever wrong without doubt."""
    counts = {"0.6 to 1.6 times": Counter(), "500-4000": Counter()}
    for row in manifest(folder):
        (signal, rate_hz), rpm = read(row), float(row.get("true_rpm") or row["speed_rpm"])
        for count, rpm_range in zip(counts.values(), ((0.6 * rpm, 1.6 * rpm), (500, 4000)), strict=True):
            diagnoser = rotorwatch.Diagnoser(rate_hz=rate_hz, rpm=rpm_range)
            diagnoses = diagnoser.push(signal) + diagnoser.finish()
            errors = np.array([abs(d["speed_rpm"] / rpm - 1) for d in diagnoses])
            right = errors < (0.09 if folder in LOOSELY_STATED else 0.04)
            sure = np.array([not in_doubt(d) for d in diagnoses], bool)
            count["recordings"] += 1
            count["right"] += int(2 * right.sum() > right.size)
            count["right and sure"] += int(2 * (right & sure).sum() > right.size)
            count["wrong without doubt"] += int((~right & sure).any())
    return counts


def steady():
    """The first 10 s of each steady recording, with no model and no bearing."""
    for name, folders in (("Chosen on", CHOSEN_ON), ("Checked on", CHECKED_ON), (FAINT_SHAFT, [FAINT_SHAFT])):
        found = [outcomes(folder) for folder in folders]
        for rpm_range in found[0]:
            print(f"{name}, {rpm_range}: {dict(sum((each[rpm_range] for each in found), Counter()))}")


def warp(row, path):
    """Saves the recording as if its speed swung, with a tach beside it at its own speed."""
    (signal, *_), rate_hz = read(row, 20)
    rpm = float(row["speed_rpm"])
    true_rpm = np.median([d["speed_rpm"] for d in rotorwatch.diagnose(signal, rate_hz=rate_hz, rpm=rpm)])
    times = np.arange(signal.size) / rate_hz
    then = times + SWING * SWING_S / (2 * np.pi) * (1 - np.cos(2 * np.pi * times / SWING_S))
    then = then[then < times[-1]]
    dense = soxr.resample(signal, 1, 8)
    warped = np.interp(then * 8 * rate_hz, np.arange(dense.size), dense)
    soundfile.write(path, np.c_[warped, square_tach(then * true_rpm / 60, 4)], rate_hz, "FLOAT")


def faults_raised(*arguments):
    return {alarm["name"] for alarm in replay(*arguments)[1] if alarm["kind"] == "fault"}


def warped():
    """Race defects that alarm at a steady speed, time-warped to swing 25 % either way every 8 s."""
    counts = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "warped.wav")
        for row in manifest("cwru-drive") + manifest("uestc"):
            folder = Path(row["path"]).parent.name
            label, rpm, known = row["label"], float(row["speed_rpm"]), ("--bearing", bearing(folder))
            if label not in ("bearing_inner", "bearing_outer"):
                continue
            if label not in faults_raised(row["path"], "--rpm", rpm, "--scale", row["scale"], *known):
                continue
            warp(row, path)
            counts["alarm at a steady speed"] += 1
            for name, speed in (
                ("with a tach", ("--tach", 1, "--ppr", 4)),
                ("with a range", ("--rpm", f"{0.6 * rpm:.0f}-{1.6 * rpm:.0f}")),
            ):
                raised = faults_raised(path, "--channels", 0, "--scale", 1, *speed, *known)
                counts[name] += label in raised
                counts[f"another name {name}"] += bool(raised - {label})
                if raised != {label}:
                    print(f"{Path(row['path']).name} {name}: {sorted(raised) or 'no alarm'}")
    print(dict(counts))


PARTS = {part.__name__: part for part in (ramps, steady, warped)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    logging.disable(logging.WARNING)
    for name in parts or PARTS:
        print(f"\n{PARTS[name].__doc__}")
        PARTS[name]()


if __name__ == "__main__":
    main()
