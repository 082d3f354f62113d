"""Saving one signal in every format, each with the library or the layout that its recorders use."""

import struct

import h5py
import numpy as np
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsWriter

from rotorwatch.acquisition.readers.npz import write_recording
from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.configs.bench import Bench
from rotorwatch.configs.channels import accelerometers
from rotorwatch.processing.signals import Stream

G = 9.80665
FULL_SCALE_G = 16


def read(path, *, deliver_hz=None, quiet=False, **options):
    """The stream, and each stretch without a gap under its first sample."""
    runs, end = {}, None
    with open_recording(path, Bench(**options), rate_hz=deliver_hz, quiet=quiet) as recording:
        for block in recording.blocks():
            if block.first_sample != end:
                run = runs[block.first_sample] = []
            run.append(block.signal)
            end = block.end_sample
    return recording.stream, {first: np.concatenate(run, axis=1) for first, run in runs.items()}


def audio(subtype):
    def save(path, signal, rate_hz):
        soundfile.write(path, signal.T / FULL_SCALE_G, rate_hz, subtype)
        return {"scale": FULL_SCALE_G}

    return save


def tdms(path, signal, rate_hz, unit="m/s^2", factor=G, segment=2560):
    properties = {"wf_increment": 1 / rate_hz, "unit_string": unit}
    with TdmsWriter(path) as writer:
        for first in range(0, signal.shape[1], segment):
            lines = signal[:, first : first + segment] * factor
            writer.write_segment([ChannelObject("run", f"ch{n}", x, properties) for n, x in enumerate(lines)])
    return {}


def tdms_volts(path, signal, rate_hz):
    return tdms(path, signal, rate_hz, "Volts", 0.1) | {"sensitivity_mv_per_g": 100}


def tdms_interleaved(path, signal, rate_hz):
    """One segment with its samples in rows, which npTDMS reads but does not write."""
    tdms(path, signal, rate_hz, "g", 1, signal.shape[1])
    rows = np.ascontiguousarray(signal.T).tobytes()
    data = bytearray(path.read_bytes()[: -len(rows)] + rows)
    data[4] |= 1 << 5
    path.write_bytes(data)
    return {}


def mat_rows(path, signal, rate_hz):
    scipy.io.savemat(path, {"data": signal, "Fs": rate_hz})
    return {}


def mat_struct(path, signal, rate_hz):
    run = {"time": np.arange(signal.shape[1]) / rate_hz, "acc": signal.T * G, "unit": "m/s^2"}
    scipy.io.savemat(path, {"run": run}, do_compression=True)
    return {}


def mat73(path, signal, rate_hz):
    with h5py.File(path, "w", userblock_size=512) as file:
        run = file.create_group("run")
        run.create_dataset("acc", data=signal * G, compression="gzip").attrs["MATLAB_class"] = b"double"
        run["fs"] = [[float(rate_hz)]]
        run["unit"] = np.array([[ord(letter)] for letter in "m/s²"], np.uint16)
        run["unit"].attrs["MATLAB_class"] = b"char"
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    return {}


def npy(path, signal, rate_hz):
    np.save(path, np.ascontiguousarray(signal.T))
    return {"rate_hz": rate_hz}


def npz(path, signal, rate_hz):
    np.savez_compressed(path, signal=signal, sample_rate=rate_hz)
    return {}


def own_npz(path, signal, rate_hz):
    write_recording(path, signal, Stream(rate_hz, accelerometers(*(f"ch{n}" for n in range(len(signal))))))
    return {}


def uff(binary):
    def save(path, signal, rate_hz):
        with path.open("wb") as file:
            for n, line in enumerate(signal * G):
                kind = f"b{1:6}{2:6}{11:12}{4 * len(line):12}{0:6}{0:6}{0:12}{0:12}" if binary else ""
                axes = [(17, "time", "s"), (12, "acceleration", "m/s^2"), *[(0, "NONE", "NONE")] * 2]
                header = [
                    *("    -1", f"    58{kind}", f"ch{n}", *["NONE"] * 4),
                    f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{n:10}{1:4} {'NONE':10}{0:10}{0:4}",
                    f"{2:10}{len(line):10}{1:10}{0:13.5E}{1 / rate_hz:13.5E}{0:13.5E}",
                    *(f"{code:10}{0:5}{0:5}{0:5} {name:20} {unit:20}" for code, name, unit in axes),
                ]
                file.write("".join(f"{text}\n" for text in header).encode())
                if binary:
                    file.write(struct.pack(f"<{len(line)}f", *line))
                for first in () if binary else range(0, len(line), 6):
                    file.write("".join(f"{x:13.5E}" for x in line[first : first + 6]).encode() + b"\n")
                file.write(b"    -1\n")
        return {}

    return save


def lvm_segment(signal, rate_hz, start_s=0.0):
    """A segment with decimal commas and no time column."""
    fields = {
        "Samples": signal.shape[1],
        "Y_Unit_Label": "g",
        "X_Dimension": "Time",
        "X0": f"{start_s:.16E}",
        "Delta_X": f"{1 / rate_hz:.6E}",
    }
    lines = [
        "\t",
        f"Channels\t{len(signal)}",
        *(key + f"\t{value}" * len(signal) for key, value in fields.items()),
        "***End_of_Header***\t",
        "X_Value" + "".join(f"\tch{n}" for n in range(len(signal))) + "\tComment",
        *("".join(f"\t{value:.6f}" for value in row) for row in signal.T.tolist()),
    ]
    return "".join(f"{line}\r\n" for line in lines).replace(".", ",")


LVM_START = "LabVIEW Measurement\t\r\nSeparator\tTab\r\nDecimal_Separator\t,\r\n***End_of_Header***\t\r\n"


def lvm(path, signal, rate_hz):
    path.write_bytes((LVM_START + lvm_segment(signal, rate_hz)).encode())
    return {}


def csv(path, signal, rate_hz):
    header = ",".join(["time (s)", *(f"ch{n} (g)" for n in range(len(signal)))])
    np.savetxt(
        path, np.c_[np.arange(signal.shape[1]) / rate_hz, signal.T], "%.6f", ",", header=header, comments=""
    )
    return {}


def bare_text(path, signal, rate_hz):
    np.savetxt(path, signal.T, "%.6e", "\t")
    return {"rate_hz": rate_hz}


def mdf(path, signal, rate_hz):
    import asammdf

    times = np.arange(signal.shape[1]) / rate_hz
    with asammdf.MDF() as file:
        file.append([asammdf.Signal(x * G, times, "m/s^2", f"ch{n}") for n, x in enumerate(signal)])
        file.save(path, overwrite=True)
    return {}


def parquet(path, signal, rate_hz):
    import pyarrow.parquet

    table = pyarrow.table({f"ch{n} (g)": x for n, x in enumerate(signal)}, metadata={"fs": str(rate_hz)})
    pyarrow.parquet.write_table(table, path, row_group_size=4000)
    return {}


def workbook(path, **sheets):
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


# Each file name, with its saver, which returns the options needed, and its precision in g.
FORMATS = {
    "16-bit.wav": (audio("PCM_16"), 5e-4),
    "24-bit.wav": (audio("PCM_24"), 4e-6),
    "float.wav": (audio("FLOAT"), 1e-6),
    "24-bit.flac": (audio("PCM_24"), 4e-6),
    "segments.tdms": (tdms, 2e-6),
    "volts.tdms": (tdms_volts, 2e-6),
    "interleaved.tdms": (tdms_interleaved, 1e-6),
    "rows.mat": (mat_rows, 1e-6),
    "struct.mat": (mat_struct, 2e-6),
    "v73.mat": (mat73, 2e-6),
    "plain.npy": (npy, 1e-6),
    "compressed.npz": (npz, 1e-6),
    "own.npz": (own_npz, 1e-6),
    "text.uff": (uff(binary=False), 2e-5),
    "binary.uff": (uff(binary=True), 2e-6),
    "commas.lvm": (lvm, 2e-6),
    "log.mf4": (mdf, 2e-6),
    "table.parquet": (parquet, 1e-6),
    "timed.csv": (csv, 2e-6),
    "bare.txt": (bare_text, 2e-6),
}
