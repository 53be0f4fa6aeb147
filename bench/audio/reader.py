"""Sample-accurate random access to one audio track of a media file."""

import math
import os
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice

import av
import numpy as np
from av.stream import Discard

from bench.audio.containers import MediaFile
from bench.audio.frames import (
    TRUNCATED_MESSAGE,
    check_codec,
    convert_frames,
    decode_frames,
    describe_encoding,
    get_demuxer,
    is_byte_addressed,
    skip_to_timestamp,
    stack_frames,
)
from bench.audio.structure import is_container_truncated, is_ogg_chained
from bench.audio.timeline import Timeline, fit_timeline
from benchcore.errors import InputError

PREROLL_SECONDS = 1  # decoded before a segment, since a lossy frame depends on the previous ones
MP3_RESERVOIR_SECONDS = 2.1  # below 32 kHz, a frame can refer to bytes this far back
TIMELINE_FRAME_COUNT = 40
MAX_IDLE_READERS = 32
MAX_RECORDING_SECONDS = 10**6
# How many samples a complete file may lack, for the formats whose header is the evidence of truncation.
LENGTH_TOLERANCE = {"flac": 0, "mp3": 2304, "au": 0, "nistsphere": 0, "wv": 0, "ape": 0, "tta": 0}

type IndexedFrames = Iterator[tuple[int, av.AudioFrame]]  # each frame with the index of its first sample
type Position = tuple[int, Iterator[av.AudioFrame]]  # a sample index, and the frames that start there

_idle_readers: dict[tuple[object, ...], TrackReader] = {}


class TrackReader:
    """Index 0 is the first decoded sample. The length is measured by decoding, since headers can be wrong."""

    def __init__(self, file: MediaFile, track: int | None) -> None:
        """Without a `track`, open the first one that FFmpeg can decode."""
        self.file, self._track = file, track
        self._open_track()
        frame, stream = self._first_frame, self._stream
        self.sample_rate, self.channel_count = frame.rate, frame.layout.nb_channels
        self.encoding = describe_encoding(self._container, stream)
        seconds = stream.duration * stream.time_base if stream.duration else (self._container.duration or 0) / 1e6
        self.estimated_sample_count = round(float(seconds) * self.sample_rate)
        self._has_declared_length = seconds > 0 and self._container.duration_estimation_method != "bitrate"
        has_long_reservoir = stream.cctx.codec.canonical_name == "mp3" and self.sample_rate < 32000
        self._preroll_seconds = PREROLL_SECONDS + (MP3_RESERVOIR_SECONDS if has_long_reservoir else 0)
        self._sample_count: int | None = None
        self._checkpoints: list[tuple[int, int]] = []  # sample index and timestamp, a preroll apart

    def read_samples(self, start: int, stop: int) -> np.ndarray:
        """Return the samples from `start` to `stop` or the end, with the shape (sample_count, channel_count)."""
        frames, offset = [], 0
        for index, frame in self._decode_from(start):
            if index <= start < index + frame.samples:
                offset = start - index
            if index + frame.samples > start:
                frames.append(frame)
            if index + frame.samples >= stop:
                break
        if not frames:
            return np.zeros((0, self.channel_count), np.float32)
        return stack_frames(frames)[offset : offset + stop - start]

    def count_samples(self) -> int:
        """Return the length of the track. Raises InputError if the file is truncated."""
        if self._sample_count is None:
            start = MAX_RECORDING_SECONDS * self.sample_rate
            if self._has_declared_length:
                start = self.estimated_sample_count
            for _ in self._decode_from(start):
                pass
        sample_count, demuxer = self._sample_count or 0, get_demuxer(self._container)
        missing_count = self.estimated_sample_count - sample_count if self._has_declared_length else 0
        if missing_count > LENGTH_TOLERANCE.get(demuxer, math.inf) or self._is_container_truncated:
            raise InputError(TRUNCATED_MESSAGE)
        return sample_count

    def describe_track(self) -> str:
        """Return the track's title, language and channel layout."""
        title = self._stream.metadata.get("title") or self._stream.metadata.get("name")
        language = None if self._stream.language == "und" else self._stream.language
        return ", ".join(filter(None, [title, language, self._first_frame.layout.name]))

    @cached_property
    def _is_container_truncated(self) -> bool:
        return is_container_truncated(self.file.get_handle(), get_demuxer(self._container))

    @cached_property
    def _is_seekable(self) -> bool:
        return get_demuxer(self._container) != "ogg" or not is_ogg_chained(self.file.get_handle())

    @cached_property
    def _timeline(self) -> Timeline | None:
        if is_byte_addressed(self._container, self._stream):
            return None
        return fit_timeline(list(islice(self._decode_from(0), TIMELINE_FRAME_COUNT)), self._stream.time_base)

    def _open_track(self) -> None:
        self._container = self.file.open_container()
        streams = self._container.streams.audio
        self.track_count = len(streams)
        self.decodable_tracks = [track for track, stream in enumerate(streams) if stream.cctx]
        track = next(iter(self.decodable_tracks), 0) if self._track is None else self._track
        if streams and track >= len(streams):
            raise InputError(f"no track {track}: the audio track indices are 0 to {len(streams) - 1}")
        if track not in self.decodable_tracks:
            raise InputError("no audio track that can be decoded")
        self.track, self._stream = track, streams[track]
        check_codec(self._stream)
        for stream in self._container.streams:
            if stream.index != self._stream.index:
                stream.discard = Discard.all
        self._stream.cctx.thread_count = 1  # clips are already decoded in parallel
        if self._stream.cctx.name == "flac":
            self._stream.cctx.options = {"err_detect": "crccheck+explode"}
        frames = decode_frames(self._container, self._stream, is_rifx=self.file.is_rifx)
        if (first_frame := next(frames, None)) is None:
            raise InputError(TRUNCATED_MESSAGE if self._is_container_truncated else "the file contains no samples")
        self._first_frame = first_frame
        self._unread_frames: Iterator[av.AudioFrame] | None = chain([first_frame], frames)

    def _decode_from(self, start: int) -> IndexedFrames:
        """Yield the frames up to the end of the track, beginning at or before sample `start`."""
        position, is_counted = None, True
        if start > (self._preroll_seconds + 1) * self.sample_rate and self._is_seekable:
            position = self._seek_by_timestamp(start)
            is_counted = position is None
            position = position or self._seek_by_checkpoint(start)
        index, frames = position or self._rewind_track()
        for frame in convert_frames(frames, self._first_frame):
            if is_counted and frame.pts is not None:
                self._add_checkpoint(index, frame.pts)
            yield index, frame
            index += frame.samples
        self._sample_count = index

    def _add_checkpoint(self, index: int, timestamp: int) -> None:
        last_index, last_timestamp = self._checkpoints[-1] if self._checkpoints else (0, 0)
        if index > last_index + self._preroll_seconds * self.sample_rate and timestamp > last_timestamp:
            self._checkpoints.append((index, timestamp))

    def _seek_by_timestamp(self, start: int) -> Position | None:
        if not (timeline := self._timeline):
            return None
        timestamp = timeline.compute_timestamp(start)
        preroll_ticks = math.ceil(self._preroll_seconds / float(self._stream.time_base))
        frames = self._seek_and_decode(timestamp - preroll_ticks)
        first = next(frames, None)
        if first is None or first.pts is None or first.pts > timestamp - preroll_ticks // 2:
            return None
        # The first timestamps after a seek can be wrong, so the last frame that starts in time is the anchor.
        frames = skip_to_timestamp(chain([first], frames), timestamp)
        anchor = next(frames)
        index = timeline.compute_sample_index(anchor.pts)
        return None if index is None else (index, chain([anchor], frames))

    def _seek_by_checkpoint(self, start: int) -> Position | None:
        """Resume at a frame whose index was counted earlier, for timestamps that do not determine the index."""
        count = bisect_right(self._checkpoints, (start, math.inf))
        if count < 2:
            return None
        (_, preroll_timestamp), (index, timestamp) = self._checkpoints[count - 2 : count]
        frames = self._seek_and_decode(preroll_timestamp)
        first = next((frame for frame in frames if frame.pts is not None and frame.pts >= timestamp), None)
        return (index, chain([first], frames)) if first and first.pts == timestamp else None

    def _seek_and_decode(self, timestamp: int) -> Iterator[av.AudioFrame]:
        """Return the frames from about `timestamp` on, or none if seeking fails."""
        self._unread_frames = None
        is_offset = is_byte_addressed(self._container, self._stream)
        try:
            self._container.seek(timestamp, stream=self._stream, unsupported_byte_offset=is_offset)
        except av.FFmpegError:
            return iter(())
        return decode_frames(self._container, self._stream, is_rifx=self.file.is_rifx, start_timestamp=timestamp)

    def _rewind_track(self) -> Position:
        """Seeking to the start would not restore the decoder's initial state, so the container is reopened."""
        if self._unread_frames is None:
            self._open_track()
        frames, self._unread_frames = self._unread_frames, None
        return 0, frames or iter(())


def get_file_version(path: str) -> tuple[int, ...]:
    """Return a key that changes whenever the file `path` is written or replaced."""
    status = os.stat(path)  # noqa: PTH116
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def open_track(path: str, track: int | None = None, *, keep_open: bool = False) -> Iterator[TrackReader]:
    """Yield a reader of `track` in the file `path`, for the exclusive use of one thread.

    With `keep_open`, later calls reuse the reader, and so the seek index that FFmpeg has built.
    """
    key = (path, track, get_file_version(path))
    reader = _idle_readers.pop(key, None)
    file = reader.file if reader else MediaFile(path)
    try:
        reader = reader or TrackReader(file, track)
        yield reader
    finally:
        file.close_handle()
        if keep_open and reader:
            _idle_readers[key] = reader
            for oldest_key in list(_idle_readers)[:-MAX_IDLE_READERS]:
                _idle_readers.pop(oldest_key, None)
