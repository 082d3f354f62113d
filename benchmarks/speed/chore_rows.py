"""The commands that a person waits for at the bench, each from the start of its process."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .command_rows import wall_seconds
from .daemon_rows import CHANNELS, RATE_HZ, running
from .motors import rotorwatch, train_model, write_manifest
from .rows import Row, within

PATIENCE_S, RETRAIN_S = 2.0, 60.0


def _row(work: str, *arguments: object, rounds: int = 3) -> Row:
    return within(work, wall_seconds(partial(rotorwatch, *arguments), rounds), PATIENCE_S)


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    model = train_model(folder / "model", RATE_HZ, CHANNELS)
    more = write_manifest(folder / "more", 3, 8, RATE_HZ, CHANNELS, first_seed=100)
    bench = folder / "bench.toml"
    source = f"kind = 'simulator'\nreal_time = false\nrate_hz = {RATE_HZ}\nchannels = {CHANNELS}"
    bench.write_text(f"rpm = 3000\n[source]\n{source}", encoding="utf-8")
    yield _row("`rules` of a model", "rules", model)
    yield _row("`keys`", "keys", folder / "keys")
    for seconds in (6, 60):
        signal = f"{seconds} s of 4 channels, from a simulator that does not wait"
        yield _row(f"`check` of {signal}", "check", bench, "--seconds", seconds, "--model", model)
        options = "--seconds", seconds, "--label", "healthy", "--manifest", folder / "recordings.csv"
        yield _row(f"`record` of {signal}", "record", bench, *options)
    for benches in (1, 10):
        with running(benches, model) as daemon:
            size = f"{benches} bench" + "es" * (benches > 1)
            yield _row(f"`alarms`, {size}", "alarms", daemon.endpoint)
            first = daemon.endpoint, "--bench", "bench 0"
            yield _row(f"`load`, {size}", "load", model, *first)
            yield _row(f"`baseline`, {size}", "baseline", *first)
            yield _row(f"`motor --start`, {size}", "motor", "--start", "SN", *first)
            retrain = partial(rotorwatch, "retrain", more, "--endpoint", *first)
            yield within(f"`retrain` on 24 recordings of 8 s, {size}", wall_seconds(retrain, 1), RETRAIN_S)
            yield _row(
                f"`history` of each window, {size}", "history", "--folder", daemon.data, "--step", "window"
            )
            yield _row(f"`stop`, {size}", "stop", daemon.endpoint, rounds=1)
