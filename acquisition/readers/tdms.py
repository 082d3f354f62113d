"""NI TDMS, through npTDMS, which also applies DAQmx scaling."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nptdms.log import log_manager
from numpy.typing import NDArray

from .facts import gather_facts
from .rates import Rate, rate_from_step
from .segments import WatchedTdms, holds_each, lies_in_rows, split_segment
from .stored import CHUNK_VALUES, Chunk, Column, Notes, Stored, check_loadable, check_width, spans, with_gaps
from .units import parse_unit, split_unit

_MAX_SCALES = 100
_SCALE_TYPE = re.compile(r"NI_Scale\[(\d+)\]_Scale_Type")


def open_file(path: Path, resources: ExitStack, notes: Notes) -> Stored:
    log_manager.set_level(logging.ERROR)  # It prints its own warnings, of things that we report ourselves.
    # Given an open file, npTDMS ignores the .tdms_index beside it, which a crash may have left stale.
    tdms = resources.enter_context(WatchedTdms(resources.enter_context(path.open("rb"))))
    segments = tdms._reader._segments
    if (
        not segments
        or tdms.file_status.channel_statuses
        or segments[-1].next_segment_pos < path.stat().st_size
    ):
        notes.add("the file is truncated: it is read up to the last sample that all its channels have")
    every = [(group, channel) for group in tdms.groups() for channel in group.channels()]
    for owner in (tdms, *tdms.groups(), *(channel for _, channel in every)):
        _check_scale_count(owner.properties)
    found = [(group, channel) for group, channel in every if len(channel) and channel.dtype.kind in "iufM"]
    check_width(len(found))
    if notes.lines and (
        lost := [channel.name for _, channel in every if channel.data_type and not len(channel)]
    ):
        notes.add(f"no samples are left of {', '.join(lost)}")
    in_rows = any(lies_in_rows(segment) for segment in segments)
    segments[:] = [part for segment in segments for part in split_segment(segment)]
    channels = [channel for _, channel in found]
    in_step = all(holds_each(segment, len(channels)) for segment in segments)

    def read(positions: Sequence[int], start: int) -> Iterator[Chunk]:
        wanted = [channels[position] for position in positions]
        if in_rows or (in_step and not start and len(wanted) == len(channels)):
            yield from _read_together(tdms, wanted)
            return
        for span in spans(start, min(map(len, wanted)), len(wanted)):
            yield span.start, np.stack([_numbers(channel, channel[span]) for channel in wanted])

    columns = _describe(tdms, found)

    def read_runs(positions: Sequence[int], start: int) -> Iterator[Chunk]:
        name, rate = channels[positions[0]].path, columns[positions[0]].rate
        if gaps := list(tdms.gaps(name, rate.hz)) if isinstance(rate, Rate) else []:
            notes.add("a run does not start where the last one ended: read as a gap")
        return with_gaps(read, gaps)(positions, start)

    return Stored("NI TDMS", columns, read_runs)


def _describe(tdms: Any, found: list[tuple[Any, Any]]) -> tuple[Column, ...]:
    names = Counter(channel.name for _, channel in found)
    facts = [
        gather_facts(*(owner.properties.items() for owner in (tdms, group, channel)))
        for group, channel in found
    ]
    rates = [
        _waveform_rate(channel.properties) or fact.rate
        for (_, channel), fact in zip(found, facts, strict=True)
    ]
    lengths: dict[tuple[str, Rate | str], int] = defaultdict(int)
    for (group, channel), rate in zip(found, rates, strict=True):
        lengths[group.name, rate] = max(lengths[group.name, rate], len(channel))
    columns = []
    for (group, channel), fact, rate in zip(found, facts, rates, strict=True):
        full_name, length = f"{group.name}/{channel.name}", lengths[group.name, rate]
        if not isinstance(rate, Rate) and not tdms.file_status.incomplete_final_segment:
            length = len(channel)  # With no rate, only equal lengths show what was sampled together.
        name = channel.name if names[channel.name] == 1 else full_name
        unit = "s" if channel.dtype.kind == "M" else fact.unit or split_unit(channel.name)[1]
        column = Column(name, unit, rate, len(channel), (rate, length), (full_name,), _role(channel))
        started = tdms.started(channel.path)
        columns.append(replace(column, speed_rpm=fact.speed_rpm, started=started))
    if all(column.started for column in columns):  # Tasks that were started apart.
        return tuple(replace(column, start_s=column.started or 0) for column in columns)
    return tuple(columns)


def _waveform_rate(properties: dict[str, Any]) -> Rate | str | None:
    step = properties.get("wf_increment")
    if not isinstance(step, float) or step == 1:  # LabVIEW gives a waveform with no timing a step of 1.
        return None
    unit = parse_unit(str(properties.get("wf_xunit_string", "s")))
    return rate_from_step(step * (unit.seconds or 1), 1e-7)


def _role(channel: Any) -> str:
    properties = channel.properties
    if parse_unit(str(properties.get("wf_xunit_string", ""))).quantity == "frequency":
        return "a spectrum"
    wants_scaling = properties.get("NI_Scaling_Status") != "scaled" and any(
        map(_SCALE_TYPE.match, properties)
    )
    return "raw, with a scale that cannot be applied" if wants_scaling and channel._scaling is None else ""


def _check_scale_count(properties: dict[str, Any]) -> None:
    """npTDMS builds as many scales as the file claims."""
    indices = [int(found[1]) for found in map(_SCALE_TYPE.match, properties) if found]
    if max([int(properties.get("NI_Number_Of_Scales", 0)), *indices]) > _MAX_SCALES:
        raise ValueError(f"a channel claims over {_MAX_SCALES} scales")


def _numbers(channel: Any, values: NDArray[Any]) -> NDArray[Any]:
    """Timestamps become POSIX seconds, which float64 holds to better than a microsecond."""
    if channel.dtype.kind == "M":
        values = (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "s")
    return values


def _read_together(tdms: Any, channels: list[Any]) -> Iterator[Chunk]:
    """One pass over the file, where reading channel by channel would decode each segment again and again."""
    held: list[list[NDArray[Any]]] = [[] for _ in channels]
    counts, first, length = [0] * len(channels), 0, min(map(len, channels))
    for chunk in tdms.data_chunks():
        for n, channel in enumerate(channels):
            if counts[n] < length and len(part := chunk[channel.group_name][channel.name]):
                held[n].append(_numbers(channel, part[:]))
                counts[n] += len(part)
        ready = min(*counts, length) - first
        check_loadable(8 * (sum(counts) - first * len(counts)), "a channel stored long before the others")
        if ready and (ready * len(channels) >= CHUNK_VALUES or first + ready == length):
            lines = [np.concatenate(parts) for parts in held]
            yield first, np.stack([line[:ready] for line in lines])
            held, first = [[line[ready:]] for line in lines], first + ready
