"""A TDMS file's segments, which npTDMS keeps private: what changes between them, and splitting long ones."""

import re
from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from datetime import UTC, datetime
from itertools import pairwise
from typing import IO, Any

import numpy as np
from nptdms import TdmsFile
from nptdms.common import toc_properties

from ...configs.errors import UserError
from .facts import clock_time
from .stored import check_loadable, spans
from .timeline import LONGEST_GAP_SAMPLES

_FIXED = re.compile(r"wf_increment|unit_string|NI_Scale\[.*")
_CLOCK_SLACK_S = 0.25
_LONG_SEGMENT_BYTES = 16_000_000
_MAX_DAQMX_CHUNK_BYTES = 100_000_000


class WatchedTdms(TdmsFile):  # type: ignore[misc]
    """npTDMS keeps only the last value of a property. This sees those that change between segments."""

    def __init__(self, file: IO[bytes]) -> None:
        self.starts: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        """For each channel, every new start time with the samples before it."""
        super().__init__(file, read_metadata_only=True, keep_open=True)

    def _read_file(self, reader: Any, *options: Any) -> None:
        read_segment = reader._read_segment_metadata

        def watch(*arguments: Any) -> Any:
            segment, objects = read_segment(*arguments)
            for path, properties in (objects or {}).items():
                before = reader.object_metadata.get(path)
                samples, known = (before.num_values, before.properties) if before else (0, {})
                for key, value in properties:
                    if key == "wf_start_time" and (key not in known or value != known[key]):
                        self.starts[path].append((samples, value.as_datetime64()))
                    elif samples and _FIXED.fullmatch(key) and known.get(key, value) != value:
                        raise UserError(
                            f"{key} of {path} changes from {known[key]} to {value} after {samples} samples: "
                            "log each setting to a file or group of its own"
                        )
            return segment, objects

        reader._read_segment_metadata = watch
        super()._read_file(reader, *options)

    def started(self, path: str) -> float | None:
        """When a channel's first run began, in POSIX seconds."""
        moment = self.starts[path][0][1].item() if self.starts[path] else None
        return clock_time(moment.replace(tzinfo=UTC)) if isinstance(moment, datetime) else None

    def gaps(self, path: str, rate_hz: float) -> Iterator[tuple[int, int]]:
        """Each sample at which a later run starts, and how many are missing before it."""
        for (first, began), (sample, moment) in pairwise(self.starts[path]):
            late_s = (moment - began) / np.timedelta64(1, "s") - (sample - first) / rate_hz
            if sample > first and abs(late_s) > _CLOCK_SLACK_S + 1e-3 * (sample - first) / rate_hz:
                yield sample, round(np.clip(late_s * rate_hz, 1, LONGEST_GAP_SAMPLES))


def lies_in_rows(segment: Any) -> bool:
    return bool(segment.toc_mask & toc_properties["kTocInterleavedData"] or segment._have_daqmx_objects())


def holds_each(segment: Any, channels: int) -> bool:
    """Whether a segment has samples of that many channels, or none, as when a logger writes as it reads."""
    return sum(item.has_data for item in segment.ordered_objects) in (0, channels)


def split_segment(segment: Any) -> Iterator[Any]:
    """A segment as several short ones. npTDMS would load all of a long one, such as defragmenting makes."""
    objects = [item for item in segment.ordered_objects if item.has_data]
    if segment._have_daqmx_objects():
        check_loadable(segment._get_chunk_size(), "each block of DAQmx data", _MAX_DAQMX_CHUNK_BYTES)
    size = segment.next_segment_pos - segment.data_position
    longest = size if lies_in_rows(segment) else min(size, segment._get_chunk_size())
    if longest <= _LONG_SEGMENT_BYTES or segment._have_daqmx_objects():
        yield segment
    elif lies_in_rows(segment):
        yield from _pieces(segment, objects, segment.data_position, size)
    else:
        position = segment.data_position
        for item in objects * segment.num_chunks:
            if item.data_type.size:
                yield from _pieces(
                    segment, [item], position, min(item.data_size, segment.next_segment_pos - position)
                )
            position += item.data_size


def _pieces(segment: Any, objects: list[Any], position: int, size: int) -> Iterator[Any]:
    """Segments that cover `size` bytes from `position`, where `objects` lie side by side in rows."""
    row_bytes = sum(item.data_type.size for item in objects)
    for span in spans(0, size // row_bytes, max(8, len(objects))):
        piece = copy(segment)
        piece.ordered_objects = [copy(item) for item in objects]
        for item in piece.ordered_objects:
            item.number_values = span.stop - span.start
            item.data_size = item.number_values * item.data_type.size
        piece.object_index = {item.path: n for n, item in enumerate(objects)}
        piece.data_position, piece.num_chunks = position + span.start * row_bytes, 1
        piece.final_chunk_lengths_override = piece.chunk_size_cached = piece.data_objects_cached = None
        yield piece
