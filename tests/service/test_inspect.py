"""`rotorwatch inspect`, on our own files and on those of real recorders."""

import json

import numpy as np
import pytest

from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.configs.errors import UserError
from rotorwatch.service.offline.charts import Table, new_figure, render_page
from support import formats
from support.commands import invoke
from support.formats import G, read
from support.keeping import STREAM

SIGNAL = 5 + np.random.default_rng(0).normal(size=(2, 6000))


def inspect(path, *options):
    return json.loads(invoke("inspect", path, "--json", *options))


def test_levels_are_in_g_with_the_mean_removed(tmp_path):
    formats.tdms(tmp_path / "a.tdms", SIGNAL, 25600)
    found = inspect(tmp_path / "a.tdms")
    assert (found["rate_hz"], found["samples"], found["missing"]) == (25600, 6000, [])
    assert [(c["name"], c["unit"], c["stored_unit"]) for c in found["channels"]] == [
        (f"ch{n}", "g", "m/s^2") for n in (0, 1)
    ]
    assert [channel["rms"] for channel in found["channels"]] == pytest.approx(SIGNAL.std(axis=1))


def test_it_names_each_option_that_is_missing(tmp_path):
    np.savez(tmp_path / "a.npz", x=SIGNAL, unit="V")
    shown = invoke("inspect", tmp_path / "a.npz")
    assert all(option in shown for option in ("--rate-hz", "--sensitivity-mv-per-g", "--rpm"))
    options = ("--rate-hz", 2, "--sensitivity-mv-per-g", 100, "--rpm", 1500)
    assert "Needed" not in invoke("inspect", tmp_path / "a.npz", *options)


def test_a_speed_channel_in_use_is_not_asked_for(tmp_path):
    ramp = np.linspace(600, 3000, 6000)
    np.savez(tmp_path / "a.npz", x=SIGNAL[0], rpm=ramp, fs=6000)
    write_recording(tmp_path / "own.npz", SIGNAL[:1], STREAM, speed=ramp)
    assert "--speed-channel" in invoke("inspect", tmp_path / "a.npz")
    assert "--speed-channel" not in invoke("inspect", tmp_path / "a.npz", "--speed-channel", "rpm")
    assert "--speed-channel" not in invoke("inspect", tmp_path / "own.npz")


def test_values_that_are_not_finite_are_reported(tmp_path):
    np.save(tmp_path / "a.npy", np.vstack([SIGNAL[0], np.full(6000, np.nan)]))
    found = inspect(tmp_path / "a.npy")
    assert found["channels"][1]["rms"] is None
    assert "6000 values that are not finite" in found["notes"][-1]


def test_the_plot_marks_defect_lines_at_the_tachs_speed(tmp_path):
    np.savez(
        tmp_path / "a.npz", x=SIGNAL[0], key=np.sin(2 * np.pi * 25 * np.arange(6000) / 6000) > 0.5, fs=6000
    )
    page = tmp_path / "page.html"
    invoke("inspect", tmp_path / "a.npz", "--tach", "key", "--bearing", 6205, "--plot", page)
    assert all(part in page.read_text("utf-8") for part in ("Waveform", "Envelope spectrum", "BPFO, 89.6 Hz"))
    with pytest.raises(UserError, match=r"\.html"):
        invoke("inspect", tmp_path / "a.npz", "--plot", tmp_path / "a.npz")


def test_users_text_stays_text_on_a_page():
    text = "</script><img src=x>"
    figure = new_figure(text, text, text).add_scatter(y=[1], name=text)
    page = render_page(text, {text: [text, Table([text], [[text]]), figure]})
    assert "<img src=x>" not in page
    assert '"showSendToCloud": false' in page


# Rate, samples, channels, and the RMS of the first channels.
REAL = {
    "tdms/raw1.tdms": (50000, 2000, 7),
    "tdms/big_endian.tdms": (1000, 3500, 2),
    "tdms/example.tdms": (200000, 4000, 2),
    "tdms/wdt_analog_multiplewrites.tdms": (100, 200, 1),
    "tdms/channeldata_2groups.tdms": (None, 10, 2),
    "tdms/log.tdms": (None, 13, 3),
    "lvm/long_single_header_multi_ch.lvm": (1024, 16384, 3),
    "lvm/short.lvm": (25600, 10, 2),
    "lvm/multi_time_column.lvm": (51200, 3, 2),
    "lvm/with_empty_fields.lvm": (1000, 7, 3),
    "uff/Sample_UFF58_ascii.uff": (65536, 79292, 1),
    "uff/Sample_UFF58b_bin.uff": (65536, 79292, 1),
    "uff/binary8byte.uff": (100, 250, 1),
    "uff/time-history-not-all-columns-filled.uff": (20000, 13, 1),
    "uff/dataset_milestone_in_header.uff": (51200, 42, 1),
    "wav/test-44100Hz-le-1ch-4bytes-rf64.wav": (44100, 4410, 1),
    "wav/test-48000Hz-2ch-64bit-float-le-wavex.wav": (48000, 480, 2),
    "wav/test-8000Hz-le-2ch-1byteu.wav": (8000, 800, 2),
    "mat/cwru_105.mat": (None, 121265, 3, 0.29122),
    "mat/mfpt_planet.mat": (6104, 244160, 1, 0.25677),
    "mat/uestc_N_800_5.mat": (20000, 139264, 1, 0.00756),
    "mat/ottawa_H_H_1_0.mat": (None, 420000, 5, None, None, 0.38148),
    "mat/testhdf5_7.4_GLNX86.mat": (None, 9, 1),
    "text/adi_1800_HOR.csv": (20000, 40000, 3, 0.020690, 0.015878, 0.026145),
    "text/coco_ch2.txt": (25600, 37888, 1),
    "text/femto_acc_00001.csv": (None, 2560, 2, 0.40322, 0.45484),
    "text/2004.02.12.10.32.39": (None, 20480, 4, 0.073475),
    "text/mems_blank_cell.csv": (None, 23110, 3),
}
REPORTED = {
    "uff/dataset_milestone_in_header.uff": "42 of 2508876",
    "text/mems_blank_cell.csv": "line 2 has a blank",
}


@pytest.mark.parametrize("name", REAL)
def test_real_files_are_understood(shared, name):
    rate_hz, samples, channels, *levels = REAL[name]
    found = inspect(shared / "formats" / name)
    assert (found["rate_hz"], found["samples"], len(found["channels"])) == (rate_hz, samples, channels)
    assert ("--rate-hz" in str(found["missing"])) == (rate_hz is None)
    assert REPORTED.get(name, "") in str(found["notes"])
    assert ("truncated" in str(found["notes"])) == ("milestone" in name)
    for channel, rms in zip(found["channels"], levels, strict=False):
        assert rms is None or channel["rms"] == pytest.approx(rms, abs=6e-6)


@pytest.mark.parametrize(
    ("name", "channels", "start"),
    [
        ("tdms/raw1.tdms", "First  Channel", [[-0.18402661, 0.14801477]]),
        ("tdms/big_endian.tdms", "Phase sweep", [[0, 0.0634176, 0.1265799]]),
        ("tdms/daqmx_linear_voltage_2ch.tdms", "0,1", [[-0.8985024], [-0.87026]]),
        ("tdms/daqmx_polynomial_voltage.tdms", "0", [[3.648018064]]),
        ("lvm/long_single_header_multi_ch.lvm", "0,1,2", [[0.05253], [0.234571], [0.24444]]),
        ("lvm/short.lvm", "0,1", [[0.914018], [1.204792]]),
        ("uff/Sample_UFF58_ascii.uff", "0", [[-0.0147553]]),
        ("uff/Sample_UFF58b_bin.uff", "0", [[-0.0147553]]),
        ("wav/test-8000Hz-be-3ch-5S-24bit.wav", "0,1", [[-1, -0.5, 0, 0.5, 1]] * 2),
        ("wav/test-8000Hz-le-3ch-5S-24bit.wav", "0,1", [[-1, -0.5, 0, 0.5, 1]] * 2),
    ],
)
def test_real_files_start_with_the_right_values(shared, name, channels, start):
    signal = read(shared / "formats" / name, channels=channels, scale=1)[1][0]
    np.testing.assert_allclose(signal[:, : len(start[0])], start, atol=3e-7)


def test_real_files_give_their_speed_and_unit(shared):
    assert inspect(shared / "formats/mat/cwru_105.mat")["speed_rpm"] == 1797
    signal = read(shared / "formats/uff/time-history-not-all-columns-filled.uff")[1][0]
    assert signal[0, 0] == pytest.approx(-3.81956 / G)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("tdms/channeldata_nodata.tdms", "no signal"),
        ("tdms/channeldata_strings.tdms", "no signal"),
        ("uff/sample_dataset58_psd.uff", "spectrum"),
    ],
)
def test_real_files_without_a_time_record_say_so(shared, name, cause):
    with pytest.raises(UserError, match=cause):
        inspect(shared / "formats" / name)
