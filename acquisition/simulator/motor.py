"""The simulated motor with its sensors: a pure function from sample numbers to signal."""

import numpy as np
from numpy.typing import ArrayLike

from ...configs.bench import Bench
from ...configs.channels import PHASES, Channel, accelerometers
from ...configs.errors import UserError
from ...configs.ranges import DEFAULT_RATE_HZ, MAX_RATE_HZ, MIN_RATE_HZ
from ...configs.simulator import SensorFault, SimulatorSettings
from ...processing.signals import Block, Floats, Samples, Stream
from .drive import Drive, Motion
from .spells import strength
from .tones import Tones
from .vibration import SENSOR_NOISE_G, Vibration
from .windings import fault_currents, sound_currents

TACH_V = 5.0
TACH_NOISE_V = 0.005
TACH_EDGE_SAMPLES = 4
METER_NOISE = 0.002
"""Of the current and torque sensors, as a share of the rated value."""
AMBIENT_C, IDLE_RISE_C, LOAD_RISE_C, THERMAL_S = 20.0, 15.0, 45.0, 600.0
CHUNK = 8192
"""The signal is always made in these fixed stretches, so no split of it into blocks changes a bit."""


class Simulator:
    """The motor that a bench describes. Without a simulator as its source, a healthy one."""

    def __init__(self, bench: Bench) -> None:
        settings = bench.source if isinstance(bench.source, SimulatorSettings) else SimulatorSettings()
        self._settings, self._ppr = settings, bench.ppr
        self._drive = drive = Drive(bench, settings)
        rate_hz = settings.rate_hz or bench.rate_hz or DEFAULT_RATE_HZ
        if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
            raise UserError(
                f"The simulator cannot run at {rate_hz:g} Hz: set rate_hz from {MIN_RATE_HZ} to {MAX_RATE_HZ}"
            )
        if drive.top_hz * (bench.ppr if settings.tach else 1) > rate_hz / 4:
            raise UserError(
                f"{rate_hz:g} Hz is too slow for {60 * drive.top_hz:g} rpm at ppr = {bench.ppr}: "
                "raise rate_hz, or lower the speed or ppr"
            )
        self.stream = Stream(
            rate_hz=rate_hz,
            channels=_channels(settings),
            has_tach=settings.tach,
            has_speed=settings.speed_channel,
            speed_calibrated=settings.speed_channel,
            has_load=settings.load_channel and bool(settings.load),
            speed_rpm=(60 * drive.shaft.top or None) if drive.shaft.steady else None,
        )
        self._vibration = Vibration(bench, settings, drive, rate_hz) if settings.channels else None

        def filtered(tones: Tones) -> Tones:
            return tones.only(np.abs(tones.multiples @ drive.top_rates) < 0.45 * rate_hz)

        rng = np.random.default_rng((settings.seed, 5))
        self._currents = filtered(sound_currents(bench.motor, settings, drive, rng))
        self._fault_currents = [(fault, filtered(fault_currents(fault, drive))) for fault in settings.faults]
        self._cached: tuple[int, Samples] | None = None

    def block(self, first_sample: int, samples: int) -> Block:
        """Any stretch of the signal. It costs the same wherever it starts."""
        channels = len(self.stream.channels)
        rows = np.empty((channels + len(self.stream.extras), samples), np.float32)
        done = 0
        while done < samples:
            index, offset = divmod(first_sample + done, CHUNK)
            if self._cached is None or self._cached[0] != index:
                self._cached = index, self._chunk(index)
            count = min(CHUNK - offset, samples - done)
            rows[:, done : done + count] = self._cached[1][:, offset : offset + count]
            done += count
        return Block.from_rows(first_sample, rows, channels, (), self.stream.extras)

    def turns_at(self, samples: ArrayLike) -> Floats:
        """The true shaft angle in turns at these (fractional) samples. The tach rises at each 1/ppr."""
        return self._drive.shaft.at(np.asarray(samples, np.float64) / self.stream.rate_hz)[0]

    def _chunk(self, index: int) -> Samples:
        """The channels and then the stream's extras, `(rows, CHUNK)`."""
        settings, first = self._settings, index * CHUNK
        motion = self._drive.at(np.arange(first, first + CHUNK, dtype=np.float64) / self.stream.rate_hz)
        rng = np.random.default_rng((settings.seed, 0, index))
        rows = rng.standard_normal((len(self.stream.channels) + settings.tach, CHUNK), np.float32)
        vibration, others = rows[: settings.channels], rows[settings.channels : len(self.stream.channels)]
        if self._vibration:
            vibration[:] = self._vibration.render(first, motion, vibration)
        if settings.currents:
            phases = others[: settings.currents]
            phases[:] = settings.current_a * (METER_NOISE * phases + self._phases(motion)[: len(phases)])
        if settings.torque_nm:
            load = 1 if motion.load is None else motion.load
            others[settings.currents] = settings.torque_nm * (METER_NOISE * others[settings.currents] + load)
        if settings.temperature:
            others[-1] = 0.05 * others[-1] + self._temperature_c(motion.times_s)
        if settings.tach:
            rows[-1] = TACH_NOISE_V * rows[-1] + self._tach(motion.turns)
        for broken in settings.sensor_faults:
            if (share := strength(broken, motion.times_s)) is not None:
                self._spoil(rows, broken, share, rng)
        np.clip(vibration, -settings.range_g, settings.range_g, out=vibration)
        stated = [np.float32(60 * self._drive.top_hz) * motion.speed] if settings.speed_channel else []
        if settings.load_channel and motion.load is not None:
            stated.append(100 * motion.load)
        return np.vstack([rows, *stated]) if stated else rows

    def _phases(self, motion: Motion) -> Samples:
        """The three currents over the rated RMS. The drive switches off at rest."""
        phases = self._currents.render(motion)
        for fault, tones in self._fault_currents:
            if (share := strength(fault, motion.times_s)) is not None:
                phases += tones.render(motion) * (fault.severity * share)
        phases *= np.sqrt(2) * np.minimum(100 * motion.speed, 1)
        return phases

    def _temperature_c(self, times_s: Floats) -> Floats:
        """It follows the mean load over the last warm-up time."""
        span_s, profile = self._settings.warm_up_s or THERMAL_S, self._drive.load
        from_s = np.maximum(times_s - span_s, 0)
        loaded_s = profile.at(times_s)[0] - profile.at(from_s)[0] if profile else times_s - from_s
        return AMBIENT_C - IDLE_RISE_C * np.expm1(-times_s / span_s) + LOAD_RISE_C * loaded_s / span_s

    def _tach(self, turns: Floats) -> Samples:
        """A square wave whose sloped rising edges pass half height at each 1/ppr of a turn."""
        pulses = turns * self._ppr + 0.25
        triangle = 0.25 - np.abs((pulses - np.floor(pulses)).astype(np.float32) - 0.5)
        edge = min(TACH_EDGE_SAMPLES * self._drive.top_hz * self._ppr / self.stream.rate_hz, 0.5)
        volts: Samples = TACH_V * np.clip(0.5 + triangle / edge, 0, 1)
        return volts

    def _spoil(self, rows: Samples, fault: SensorFault, share: Samples, rng: np.random.Generator) -> None:
        row, during = rows[fault.channel], share > 0
        match fault.fault:
            case "flat":
                row[during] = 0
            case "non_finite":
                row[during] = np.nan
            case "clipped":
                row[during] *= 100 * self._settings.range_g
            case "quiet":
                row[:] = row * (1 - share) + SENSOR_NOISE_G * share * rng.standard_normal(len(row))
            case "gain":
                row *= 1 + (fault.gain - 1) * share
            case "reversed":
                row[during] *= -1
            case "swapped":
                pair = rows[fault.channel : fault.channel + 2]
                pair[:, during] = pair[::-1, during]
            case "tach_lost" if self._settings.tach:
                rows[-1, during] = 0


def _channels(settings: SimulatorSettings) -> tuple[Channel, ...]:
    return (
        *accelerometers(*(f"ch{index}" for index in range(settings.channels)), full_scale=settings.range_g),
        *(Channel(f"i{phase.lower()}", "current", "A") for phase in PHASES[: settings.currents]),
        *[Channel("torque", "torque", "N·m")] * bool(settings.torque_nm),
        *[Channel("temperature", "temperature", "°C")] * settings.temperature,
    )
