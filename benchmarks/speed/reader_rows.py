"""Each reader's processor time and peak memory, as ratios to its library's raw read of the same file."""

import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import asammdf
import h5py
import numpy as np
import openpyxl
import pyarrow.parquet
import pyuff
import scipy.io
import soundfile
from nptdms import TdmsFile

from rotorwatch.acquisition.readers.recording import open_recording
from rotorwatch.configs.bench import Bench
from tests.support.formats import FORMATS, read, workbook

from .rows import Row, duration, interleaved

RATE_HZ, CHANNELS = 51200, 4
TARGET = 1.5


def _hdf5(path: Path) -> np.ndarray:
    with h5py.File(path) as file:
        return file["run/acc"][()]


def _npz(path: Path) -> np.ndarray:
    with np.load(path) as file:
        return file["signal"]


def _tdms(path: Path) -> list[np.ndarray]:
    return [channel[:] for channel in TdmsFile.read(path)["run"].channels()]


def _lvm(path: Path) -> np.ndarray:
    lines = path.read_text(encoding="utf-8").replace(",", ".").split("X_Value")[1].splitlines()
    return np.loadtxt(lines, skiprows=1)


def _sound(path: Path) -> np.ndarray:
    return soundfile.read(path, dtype="float32")[0].T


def _mdf(path: Path) -> list[np.ndarray]:
    with asammdf.MDF(path) as file:
        return [signal.samples for signal in file.select([f"ch{n}" for n in range(CHANNELS)])]


def _parquet(path: Path) -> list[np.ndarray]:
    return [column.to_numpy() for column in pyarrow.parquet.read_table(path).columns]


def _workbook(path: Path) -> np.ndarray:
    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        return np.array(list(book.active.iter_rows(min_row=2, values_only=True))).T


def _save_workbook(path: Path, signal: np.ndarray, rate_hz: float) -> dict[str, float]:
    workbook(path, signal=[[f"ch{n} (g)" for n in range(len(signal))], *signal.T.tolist()])
    return {"rate_hz": rate_hz}


SAVERS = {name: save for name, (save, _) in FORMATS.items()} | {"sheet.xlsx": _save_workbook}
# Each file with its length in seconds, and the raw read as (channels, samples).
RAW: dict[str, tuple[int, str, Callable[[Path], object]]] = {
    "24-bit.wav": (60, "soundfile.read", _sound),
    "24-bit.flac": (20, "soundfile.read", _sound),
    "segments.tdms": (60, "TdmsFile.read", _tdms),
    "interleaved.tdms": (60, "TdmsFile.read", _tdms),
    "rows.mat": (60, "loadmat", lambda path: scipy.io.loadmat(path)["data"]),
    "struct.mat": (20, "loadmat", lambda path: scipy.io.loadmat(path)["run"]["acc"][0, 0].T),
    "v73.mat": (20, "h5py", _hdf5),
    "plain.npy": (60, "numpy.load", lambda path: np.load(path).T),
    "compressed.npz": (20, "numpy.load", _npz),
    "text.uff": (5, "pyuff", lambda path: [record["data"] for record in pyuff.UFF(path).read_sets()]),
    "binary.uff": (20, "pyuff", lambda path: [record["data"] for record in pyuff.UFF(path).read_sets()]),
    "log.mf4": (60, "asammdf", _mdf),
    "table.parquet": (60, "pyarrow", _parquet),
    "sheet.xlsx": (1, "openpyxl", _workbook),
    "commas.lvm": (20, "numpy.loadtxt", lambda path: _lvm(path).T),
    "timed.csv": (20, "numpy.loadtxt", lambda path: np.loadtxt(path, delimiter=",", skiprows=1).T[1:]),
    "bare.txt": (20, "numpy.loadtxt", lambda path: np.loadtxt(path, delimiter="\t").T),
}


def _stream(path: Path, bench: Bench) -> None:
    with open_recording(path, bench, quiet=True) as recording:
        for _ in recording.blocks():
            pass


def _peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    """Ours delivers float32 in g, one row a channel. The raw read stops at the values as they are stored."""
    for name, (seconds, library, raw_read) in RAW.items():
        path = folder / name
        signal = np.random.default_rng(0).normal(size=(CHANNELS, seconds * RATE_HZ // (4 if quick else 1)))
        options = SAVERS[name](path, signal, RATE_HZ)
        ours, raw = partial(_stream, path, Bench(**options)), partial(raw_read, path)
        delivered, stored = read(path, quiet=True, **options)[1][0], np.asarray(raw())
        np.testing.assert_allclose(delivered, stored * (delivered.std() / stored.std()), atol=1e-3)
        ours_s, raw_s = interleaved(ours, raw, rounds=3 if quick else 5)
        yield Row(
            f"Read {name}, {path.stat().st_size / 1e6:.0f} MB",
            f"{duration(ours_s)}, with arrays of {_peak_bytes(ours) / 1e6:.0f} MB at most",
            f"{library}: {duration(raw_s)}",
            ours_s / raw_s,
            f"under {TARGET}x",
            ours_s <= TARGET * raw_s,
        )
        path.unlink()
