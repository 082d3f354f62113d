"""Units, channels, speed and limits, and what is particular to one binary format."""

import struct
import zipfile
import zlib

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from nptdms import ChannelObject, RootObject, TdmsWriter

from rotorwatch.acquisition.readers import npz, segments, stored, uff
from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.acquisition.readers.units import parse_unit, split_unit
from rotorwatch.configs.bench import Bench
from rotorwatch.configs.channels import accelerometers
from rotorwatch.configs.errors import UserError
from rotorwatch.processing.signals import Stream
from support import formats
from support.formats import G, read

SIGNAL = np.random.default_rng(0).normal(size=(3, 5000))


@pytest.fixture
def channels(tmp_path):
    """Saves a TDMS file with a channel for each name and its unit, or its properties."""

    def save(root=None, values=None, **units):
        objects = [RootObject(root or {})]
        for n, (name, unit) in enumerate(units.items()):
            properties = {"wf_increment": 1 / 25600} | (
                unit if isinstance(unit, dict) else {"unit_string": unit}
            )
            objects.append(ChannelObject("run", name, (values or {}).get(name, SIGNAL[n % 3]), properties))
        with TdmsWriter(tmp_path / "run.tdms") as writer:
            writer.write_segment(objects)
        return tmp_path / "run.tdms"

    return save


@pytest.mark.parametrize(
    ("unit", "options", "factor"),
    [
        *((unit, {}, 1 / G) for unit in ("m/s²", "m/s^2", "M/S2", "m/s/s", "m s^-2", "(m/s**2)")),
        ("mg", {}, 1e-3),
        ("in/s^2", {}, 0.0254 / G),
        ("EU", {}, 1),
        ("", {"sensitivity_mv_per_g": 50}, 20),
        ("Volts", {"sensitivity_mv_per_g": 100}, 10),
        ("mV", {"sensitivity_mv_per_g": 100}, 0.01),
        ("V", {"scale": 3}, 3),
        ("g", {"sensitivity_mv_per_g": 100}, 1),
        ("Pa", {"scale": 2}, 2),
    ],
)
def test_units_become_g(channels, unit, options, factor):
    np.testing.assert_allclose(read(channels(a=unit), **options)[1][0], SIGNAL[:1] * factor, rtol=1e-6)


def test_volts_and_other_quantities_are_never_taken_for_g(channels):
    with pytest.raises(UserError, match="--sensitivity-mv-per-g"):
        read(channels(a="V"))
    with pytest.raises(UserError, match="no vibration"):
        read(channels(a="mm/s"))
    with pytest.raises(UserError, match="holds force"):
        read(channels(a="g", b="N"), channels="b")


def test_names_say_a_unit_only_beyond_doubt():
    assert split_unit("Drive end [m/s²]") == ("Drive end", "m/s²")
    assert parse_unit(split_unit("acc_m_s2")[1]).factor == 1 / G
    assert [split_unit(name)[1] for name in ("DE_V", "DE_A", "Response (Trigger)")] == ["", "", ""]


def test_other_columns_are_left_out_with_a_note(channels, caplog):
    path = channels(acc_speed="g", winding="°C", tacho="V", supply="V", high_speed_shaft="", torque="")
    assert read(path)[0].names == ("acc_speed", "high_speed_shaft")
    assert "winding (temperature), tacho (tach), supply (volts, with no sensitivity)" in caplog.text
    assert read(path, channels="torque")[0].names == ("torque",)


def test_channels_go_by_name_in_any_case_or_by_position(channels):
    path = channels(Drive="g", Fan="g", Pulses="V")
    stream = read(path, channels="run/fan, 0", tach="pulses")[0]
    assert (stream.names, stream.has_tach) == (("Fan", "Drive"), True)
    with pytest.raises(UserError, match=r"0 \(Drive\), 1 \(Fan\)"):
        read(path, channels="3")
    with pytest.raises(UserError, match="twice"):
        read(path, channels="0,Drive")


def test_channels_of_two_rates_are_not_mixed(channels):
    path = channels(values={"slow": SIGNAL[0, :50]}, slow={"wf_increment": 0.01}, fast="g")
    assert read(path)[0].names == ("fast",)
    with pytest.raises(UserError, match="differ in sample rate"):
        read(path, channels="slow,fast")


def test_the_users_rate_wins_with_a_warning_unless_it_only_adds_digits(tmp_path, caplog):
    formats.audio("PCM_16")(tmp_path / "a.wav", SIGNAL, 66667)
    assert read(tmp_path / "a.wav", rate_hz=66666.67, scale=8)[0].rate_hz == 66666.67
    assert not caplog.text
    stream = read(tmp_path / "a.wav", rate_hz=48000, scale=8)[0]
    assert (stream.rate_hz, [channel.full_scale for channel in stream.channels]) == (48000, [8, 8, 8])
    assert "gives 66667 Hz, but the stated 48000 Hz is used" in caplog.text


def kinds(stream):
    return [(channel.name, channel.quantity, channel.unit) for channel in stream.channels]


def test_an_unknown_unit_stays_unknown_until_it_is_given(channels, caplog):
    assert kinds(read(channels(a="EU"))[0]) == [("a", "vibration", "")]
    assert "pass --scale" in caplog.text
    assert kinds(read(channels(a="EU"), scale=1)[0]) == [("a", "vibration", "g")]


@pytest.mark.parametrize("name", ["Ia", "I_U", "IL1", "current_b", "Motor current", "phase_c"])
def test_a_current_clamp_in_volts_is_not_vibration(channels, name):
    assert read(channels(DE="V", **{name: "V"}), sensitivity_mv_per_g=100)[0].names == ("DE",)


def test_other_quantities_follow_the_vibration_in_their_own_units(channels):
    path = channels(winding="°F", Ia="mA", DE="V", shaft="kNm")
    stream, runs = read(path, currents="Ia", temperatures="winding", torque="shaft", scale=10)
    assert kinds(stream) == [
        ("DE", "vibration", "g"),
        ("Ia", "current", "A"),
        ("shaft", "torque", "N·m"),
        ("winding", "temperature", "°C"),
    ]
    expected = [SIGNAL[2] * 10, SIGNAL[1] / 1000, SIGNAL[0] * 1000, (SIGNAL[0] - 32) / 1.8]
    np.testing.assert_allclose(runs[0], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("unit", "options", "factors"),
    [
        ("g", {"scale": 20}, (1, 20)),
        ("V", {"scale": 20, "sensitivity_mv_per_g": 100}, (10, 20)),
        ("V", {"scale": 5, "current_scale": 20}, (5, 20)),
    ],
)
def test_the_scale_goes_to_the_quantity_that_needs_it(channels, unit, options, factors):
    runs = read(channels(DE=unit, Ia="V"), currents="Ia", **options)[1]
    np.testing.assert_allclose(runs[0], SIGNAL[:2] * np.c_[list(factors)], rtol=1e-6)


def test_currents_alone_are_enough_and_our_recordings_keep_what_they_are(channels, tmp_path):
    stream, runs = read(channels(a="", b="", c=""), currents="0,1,2", scale=4)
    assert kinds(stream) == [(name, "current", "A") for name in "abc"]
    mixed = read(channels(a="", b="A", c="°C"), currents="b", temperatures="c")[0]
    for saved in (stream, mixed):
        write_recording(tmp_path / "a.npz", runs[0], saved)
        assert read(tmp_path / "a.npz")[0] == saved
    np.testing.assert_equal(read(tmp_path / "a.npz", scale=2)[1][0], runs[0] * np.c_[[2, 1, 1]])


@pytest.mark.parametrize("duty", [0.02, 0.5, 0.9])
def test_a_pulse_train_is_not_vibration(channels, caplog, duty):
    pulses = 4.4 * (np.arange(5000) / 333.3 % 1 < duty) + 0.02 * SIGNAL[1]
    path = channels(values={"a": pulses}, a="", b="")
    assert read(path)[0].names == ("b",)
    assert "pass --tach 0" in caplog.text
    with open_recording(path, Bench(channels="a,b")) as recording:
        assert next(recording.blocks()).flags == ("pulse_train", "")


def test_a_tone_knocks_or_a_toggling_bit_are_no_pulse_train(channels):
    turns = np.arange(5000) / 333.3
    knocks = np.exp(-30 * (turns % 1)) * np.sin(600 * turns)
    values = {"a": np.sin(2 * np.pi * turns), "b": knocks, "c": 1.0 * (SIGNAL[0] > 1)}
    assert read(channels(values=values, a="", b="", c=""))[0].names == ("a", "b", "c")


def test_speed_comes_from_a_property_or_a_steady_column(channels):
    assert read(channels({"Speed (rpm)": 1797}, a="g"))[0].speed_rpm == 1797
    steady = read(channels(values={"n": 1500 + SIGNAL[1]}, a="g", n="rpm"))[0]
    assert steady.speed_rpm == pytest.approx(1500, abs=0.1)
    assert read(channels(values={"n": np.linspace(900, 1500, 5000)}, a="g", n="rpm"))[0].speed_rpm is None


@pytest.mark.parametrize("name", ["segments.tdms", "interleaved.tdms"])
@pytest.mark.parametrize("kept", [1, 0.9])
def test_a_long_tdms_segment_is_read_in_parts(tmp_path, monkeypatch, name, kept):
    path = tmp_path / name
    formats.FORMATS[name][0](path, SIGNAL, 25600)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    whole = read(path)[1]
    monkeypatch.setattr(segments, "_LONG_SEGMENT_BYTES", 1000)
    monkeypatch.setattr(stored, "CHUNK_VALUES", 2100)
    np.testing.assert_equal(read(path)[1], whole)


def test_tdms_scales_are_applied_or_the_channel_is_not_used(channels):
    scale = {
        "NI_Scale[0]_Scale_Type": "Linear",
        "NI_Scale[0]_Linear_Slope": 2.0,
        "NI_Scale[0]_Linear_Y_Intercept": 0.0,
    }
    np.testing.assert_allclose(read(channels(a=scale))[1][0], 2 * SIGNAL[:1], rtol=1e-6)
    with pytest.raises(UserError, match="cannot be applied"):
        read(channels(a={"NI_Scale[0]_Scale_Type": "Novel"}))
    with pytest.raises(UserError, match="scales"):
        read(channels(a={"NI_Number_Of_Scales": 2_000_000_000}))


def test_matlab_struct_arrays_name_their_channels(tmp_path):
    records = np.array(
        [("de", SIGNAL[0], "g", 12000), ("fe", SIGNAL[1] * G, "m/s^2", 12000)],
        dtype=[(field, object) for field in ("name", "data", "unit", "fs")],
    )
    others = {"info": {"rpm": 1797, "links": scipy.sparse.eye(3)}, "limits": [1, 5, 2], "rate": 29.95}
    scipy.io.savemat(tmp_path / "a.mat", {"ch": records, **others})
    stream, runs = read(tmp_path / "a.mat")
    assert (stream.names, stream.rate_hz, stream.speed_rpm) == (("de", "fe"), 12000, 1797)
    np.testing.assert_allclose(runs[0], SIGNAL[:2], rtol=1e-6)


@pytest.mark.parametrize("version", ["4", "5"])
def test_a_matrix_may_lie_either_way_and_hold_time(tmp_path, version):
    matrix = np.vstack([np.arange(5000) / 20000, SIGNAL])
    for values in (matrix, matrix.T):
        scipy.io.savemat(tmp_path / "a.mat", {"data": values}, format=version)
        stream, runs = read(tmp_path / "a.mat")
        assert (stream.names, stream.rate_hz) == (("0", "1", "2"), 20000)
        np.testing.assert_allclose(runs[0], SIGNAL, rtol=1e-6)


def test_matlab_cells_of_text_name_a_matrixs_columns(tmp_path):
    scipy.io.savemat(
        tmp_path / "a.mat", {"x": SIGNAL, "fs": 1e4, "names": np.array(["u", "vv", "w"], object)}
    )
    with h5py.File(tmp_path / "b.mat", "w") as file:
        file["x"], file["fs"] = SIGNAL, 1e4
        cells = [
            file.create_dataset(f"#refs#/{t}", data=[[ord(c)] for c in t], dtype="u2")
            for t in ("u", "vv", "w")
        ]
        for cell in cells:
            cell.attrs["MATLAB_class"] = b"char"
        file.create_dataset("names", data=[cell.ref for cell in cells], dtype=h5py.ref_dtype)
        file["names"].attrs["MATLAB_class"] = b"cell"
    assert read(tmp_path / "a.mat")[0].names == read(tmp_path / "b.mat")[0].names == ("u", "vv", "w")


def test_integers_do_not_overflow_and_fields_are_channels(tmp_path):
    records = np.zeros(100, [("a", "i2"), ("b", ">i4")])
    records["a"][::2] = 32767
    np.save(tmp_path / "a.npy", records)
    stream, runs = read(tmp_path / "a.npy", rate_hz=1e4, scale=10)
    assert (stream.names, runs[0].max()) == (("a", "b"), 327670)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(UserError, match="pickled"):
        read(tmp_path / "a.npy")
    np.savez(tmp_path / "a.npz", x=SIGNAL, fs=1e4, about=np.array({}))
    assert read(tmp_path / "a.npz")[1][0].shape == SIGNAL.shape


@pytest.mark.parametrize("streamed_bytes", [1000, 10**9])
@pytest.mark.parametrize("order", ["C", "F"])
def test_our_own_recording_needs_no_options_and_ignores_raw_ones(
    tmp_path, monkeypatch, streamed_bytes, order
):
    monkeypatch.setattr(npz, "_STREAMED_BYTES", streamed_bytes)
    stream = Stream(25600, accelerometers("de", "fe", full_scale=50), True, 1500, 4)
    signal = SIGNAL[:2].astype(np.float32, order=order)
    extra = {"rotorwatch_x": SIGNAL}
    write_recording(tmp_path / "a.npz", signal, stream, tach=SIGNAL[2], gaps=[(1000, 50)], extra=extra)
    for options in ({}, {"scale": 64, "channels": "0,3", "tach": "Dev1/ai3"}):
        found, runs = read(tmp_path / "a.npz", **options)
        assert found == stream
        np.testing.assert_equal(runs, {0: signal[:, :1000], 1050: signal[:, 1000:]})
    with open_recording(tmp_path / "a.npz", Bench()) as recording:
        assert next(recording.blocks(start=1100)).tach[0] == np.float32(SIGNAL[2, 1050])


def test_a_later_version_of_our_recording_asks_for_an_upgrade(tmp_path):
    np.savez(tmp_path / "a.npz", rotorwatch_recording=npz.VERSION + 1, signal=SIGNAL)
    with pytest.raises(UserError, match="upgrade"):
        read(tmp_path / "a.npz")


def npz_that_claims_3_gb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", bytes(1000))
        archive.filelist[0].file_size = 3_000_000_000


def mat_that_claims_3_gb(path):
    packed = zlib.compress(struct.pack("<II", 14, 3_000_000_000) + bytes(1000))
    path.write_bytes(
        b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM" + struct.pack("<II", 15, len(packed)) + packed
    )


def hdf5_that_claims_8_tb(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (10**12,), "f8", chunks=(1000,), compression="gzip")[:1000] = 1


def hdf5_in_a_circle(path):
    with h5py.File(path, "w") as file:
        file["a"] = file["b"] = file


def mat_nested_deep(path):
    value = SIGNAL
    for _ in range(20):
        value = {"inner": value}
    scipy.io.savemat(path, value, appendmat=False)


def npy_too_wide(path):
    with path.open("wb") as file:
        np.save(file, np.zeros((1100, 1100), np.int8))


@pytest.mark.parametrize(
    "save",
    [
        npz_that_claims_3_gb,
        mat_that_claims_3_gb,
        hdf5_that_claims_8_tb,
        hdf5_in_a_circle,
        mat_nested_deep,
        npy_too_wide,
    ],
)
def test_what_is_past_a_limit_is_refused_before_it_is_unpacked(tmp_path, save):
    save(tmp_path / "file")
    with pytest.raises(UserError, match="over the limit"):
        read(tmp_path / "file")


def test_a_uff_file_past_its_limit_is_refused(tmp_path, monkeypatch):
    formats.uff(binary=True)(tmp_path / "a.uff", SIGNAL, 25600)
    monkeypatch.setattr(uff, "MAX_FILE_BYTES", 1000)
    with pytest.raises(UserError, match="over the limit"):
        read(tmp_path / "a.uff")


def test_a_damaged_hdf5_heap_is_refused_and_does_not_hang(tmp_path):
    formats.mat73(path := tmp_path / "a.mat", SIGNAL, 25600)
    data = path.read_bytes()
    first_object = data.index(b"GCOL") + 16
    path.write_bytes(data[:first_object] + bytes(16) + data[first_object + 16 :])
    with pytest.raises(UserError, match="damaged"):
        read(path)


def test_hdf5_that_was_never_written_is_not_read_as_zeros(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", (5000,), "f8", chunks=(1000,))[:3000] = SIGNAL[0, :3000]
    with pytest.raises(UserError, match="never written"):
        read(tmp_path / "a.h5", rate_hz=1e4)


def test_a_recording_is_delivered_at_another_rate_if_its_bandwidth_allows(tmp_path):
    tone = np.sin(2 * np.pi * 1000 * np.arange(48000) / 48000)[None]
    options = formats.audio("FLOAT")(tmp_path / "a.wav", tone, 48000)
    with open_recording(tmp_path / "a.wav", Bench(**options), rate_hz=25600) as recording:
        whole = np.hstack([block.signal for block in recording.blocks()])
        assert (recording.stream.rate_hz, recording.samples) == (25600, whole.shape[1])
        np.testing.assert_array_equal(next(recording.blocks(50, start=9000)).signal, whole[:, 9000:9050])
    assert read(tmp_path / "a.wav", deliver_hz=48010)[0].rate_hz == 48000
    with pytest.raises(UserError, match=r"a\.wav.*bandwidth"):
        read(tmp_path / "a.wav", deliver_hz=96000)
