"""Envelope lines at the bearings' defect frequencies.

Each defect is reported from the bearing, channel and band where it shows best, so one rule serves them all.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ...configs.errors import UserError
from ...configs.machine import Bearing
from ...configs.recipes import Setup
from ..signals import Flags
from .analysis import Analysis
from .combs import DEFECTS, DefectLines, defect_lines
from .declaration import Family, Feature, Measured, Sign, Watch, spaced
from .orderspectra import clear_db
from .traces import BANDS, band_edges_hz, band_names

QUANTITY = "vibration"

NOISE_SNR_DB = 9.0
"""Noise alone gives a comb up to this SNR."""
LEAST_SLICE = 2
"""A slice shows a modulation only if it is this many times as wide."""

_WORDS = {"outer": "outer-race", "inner": "inner-race", "ball": "ball-defect"}
_MEASURES: dict[str, tuple[str, str, Family | None]] = {
    "depth_db": ("dB", "amplitude of the {} lines over the envelope's mean", "physics"),
    "snr_db": ("dB", "height of the {} lines over the noise and the shaft's harmonics", "physics"),
    "lead_db": ("dB", "lead of the {} lines over the best other defect's", "physics"),
    "sidebands_db": ("dB", "sidebands over the {} lines", None),
    "offset": ("orders", "distance of the {} line from a shaft harmonic", None),
    "order": ("orders", "order of the {} line", None),
    "hz": ("Hz", "frequency of the {} line", None),
    "sensor": ("", "channel of the {} lines", None),
    "bearings": ("", "bearings that the {} lines may come from", None),
}


def declare(setup: Setup) -> Iterator[Feature]:
    why = "the sample rate is too low for them" if setup.bearings else "no bearing is given"
    signs, names = {}, tuple(bearing.name for bearing in setup.bearings)
    for defect, words in _WORDS.items():
        clauses = (
            f"{words} line at {{{defect}_hz:.1f}} Hz",
            f"{{{defect}_snr_db:z.0f}} dB over the noise",
            f"depth {{{defect}_depth_db:z.0f}} dB",
        )
        where = f"{defect}_sensor", f"{defect}_bearings", names
        signs[defect] = sign = Sign(defect, clauses, f"bearing defects, as {why}", *where)
        for measure, (unit, phrase, family) in _MEASURES.items():
            yield Feature(f"{defect}_{measure}", unit, phrase.format(words), sign=sign, family=family)
    yield Feature("defect_depth_db", "dB", "depth of the deepest bearing line")
    phrase = "SNR at the shaft's speed, in the envelope that shows the inner-race lines"
    yield Feature("inner_load_zone_db", "dB", phrase, sign=signs["inner"])
    bands = band_names(band_edges_hz(setup.rate_hz))
    for number, bearing in enumerate(setup.bearings):
        _heard_by(bearing, setup.names, ())
        of = f" of {bearing.name}" * bool(bearing.name)
        for channel, band, defect in ((c, b, d) for c in setup.vibration for b in bands for d in DEFECTS):
            line, phrase = f"{bearing.name}.{defect}.{band}".lstrip("."), f"{_WORDS[defect]} modulation{of}"
            phrase += f" at {spaced(band)}"
            watch = Watch(6, gate=f"{channel}/clear.{line}")
            name = f"{channel}/depth.{line}"
            yield Feature(name, "dB", phrase, f"depth.{number}", channel, signs[defect], watch=watch)
            yield Feature(f"{channel}/snr.{line}", "dB", f"SNR of the {phrase}", f"snr.{number}", channel)
            yield Feature(watch.gate, "", f"{phrase} over what noise gives", f"clear.{number}", channel)


def measure(analysis: Analysis) -> Measured:
    speed, bearings = analysis.speed, analysis.setup.bearings
    measured: dict[str, ArrayLike] = {}
    searched: list[tuple[Bearing, Flags, DefectLines]] = []
    merits, slice_orders = [], analysis.slice_orders
    for number, bearing in enumerate(bearings):
        heard = _heard_by(bearing, analysis.setup.names, tuple(analysis.rows))
        if heard.any() and slice_orders >= LEAST_SLICE * bearing.fastest_order:
            lines = defect_lines(analysis.spectra, bearing, speed.ratio, slice_orders)
            searched.append((bearing, heard, lines))
            depth, snr = np.where(heard, (lines.depth, lines.snr), np.nan)
            merits.append(np.where(heard, snr + depth, -np.inf) / 2)
            clear = snr / clear_db(NOISE_SNR_DB, analysis.spectra.grid)
            for key, values in (("depth", depth), ("snr", snr), ("clear", clear)):
                measured[f"{key}.{number}"] = analysis.by_channel(values)
    if not searched:
        return measured

    ranked = np.concatenate(merits)  # Bearings, channels and bands, by the mean of depth and SNR.
    places = ranked.argmax(axis=0).tolist()
    best, depths = [ranked.item(place, defect) for defect, place in enumerate(places)], []
    for defect, (name, place) in enumerate(zip(DEFECTS, places, strict=True)):
        which, row = divmod(place, len(merits[0]))
        found, _, lines = searched[which]
        order = lines.order(row, defect)
        depths.append(lines.depth.item(row, defect))
        suspects = [
            bearing
            for bearing, heard, _ in searched
            if bearing is found
            or (heard.item(row) and abs(order / bearing.defect_orders[defect] - 1) <= bearing.tolerance)
        ]
        if name == "inner":
            measured["inner_load_zone_db"] = analysis.spectra.envelope_snr_db(
                row, found.shaft_ratio * speed.ratio
            )
        measured |= {
            f"{name}_depth_db": depths[-1],
            f"{name}_snr_db": lines.snr.item(row, defect),
            f"{name}_lead_db": best[defect] - max(best[defect - 1], best[defect - 2]),
            f"{name}_sidebands_db": lines.sidebands_db(row, defect),
            f"{name}_offset": abs(math.remainder(order, 1)),
            f"{name}_order": order,
            f"{name}_hz": order * analysis.shaft_hz,
            f"{name}_sensor": analysis.rows[row // BANDS],
            f"{name}_bearings": sum(1 << bearings.index(bearing) for bearing in suspects),
        }
    return measured | {"defect_depth_db": max(depths)}


@lru_cache(maxsize=256)
def _heard_by(bearing: Bearing, channels: tuple[str, ...], rows: tuple[int, ...]) -> Flags:
    """`(rows * BANDS, 1)`: whether each envelope can show a bearing's defects."""
    places = {str(place): place for place in range(len(channels))}
    places |= {name: place for place, name in enumerate(channels)}
    if unknown := [sensor for sensor in bearing.sensors if sensor not in places]:
        raise UserError(
            f"The bearing {bearing.name} lists the sensor {unknown[0]!r}, which is no channel: "
            f"use one of {', '.join(channels)}, or a position from 0"
        )
    return np.isin(rows, [places[each] for each in bearing.sensors or channels]).repeat(BANDS)[:, None]
