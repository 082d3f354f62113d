"""A window on its way through the denoising stage to the features."""

from dataclasses import dataclass, replace

from ..configs.channels import Channel
from .condition import Condition
from .signals import Flags, Samples, Window
from .transform import Lines, Spectrum, fourier, transform


@dataclass(frozen=True)
class Observation:
    """Rows are in the model's order, and those that are not usable hold zeros."""

    window: Window
    channels: tuple[Channel, ...]
    """As the stream describes them."""
    usable: Flags
    condition: Condition | None = None
    lines: Lines | None = None
    """The signal's `fourier`, where its condition has given that."""
    transformed: Spectrum | None = None
    """The `spectrum`, where a filter has worked on it."""

    @property
    def vibration(self) -> list[int]:
        """The rows that are usable vibration."""
        usable = self.usable.tolist()
        return [row for row, each in enumerate(self.channels) if usable[row] and each.quantity == "vibration"]

    def spectrum(self) -> Spectrum:
        """Of the `vibration` rows."""
        if self.transformed:
            return self.transformed
        signal, rows = self.window.signal, self.vibration
        lines = fourier(signal - signal.mean(axis=1, keepdims=True)) if self.lines is None else self.lines
        return transform(
            lines if len(rows) == len(lines) else lines[rows], signal.shape[1], self.window.rate_hz
        )

    def with_signal(self, signal: Samples) -> "Observation":
        """With a filter's output as its vibration. Other rows stay: a current's evidence lies low."""
        others = [row for row, channel in enumerate(self.channels) if channel.quantity != "vibration"]
        if others:
            signal[others] = self.window.signal[others]
        return replace(self, window=replace(self.window, signal=signal), lines=None, transformed=None)
