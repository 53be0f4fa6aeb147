"""Decoding and validating a clip."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bench.audio.mixing import mix_down
from bench.storage.cache import compute_hash
from benchcore.errors import InputError
from benchcore.frames import Waveform

if TYPE_CHECKING:
    from bench.audio.reader import TrackReader

MIN_SECONDS = 0.1  # below this openSMILE returns mostly zeros, and Praat fails
MAX_SECONDS = 600
OVERRUN_SECONDS = 0.5  # a segment may end this far past its recording, as rounded times do
MAX_TIME_SECONDS = 10**8  # past the end of any recording, and within FFmpeg's 64-bit timestamps
MAX_AMPLITUDE = 2.0**64  # a float sample beyond this is corrupt, and would overflow in the mixdown
MAX_SILENT_RANGE = 2 / 32768  # peak to peak: only the least significant of 16 bits varies
SILENT_MESSAGE = "silent"


class Clip(NamedTuple):
    """The location of an utterance: a file, and optionally a time range, a channel and a track."""

    path: str
    start: float = 0.0  # seconds
    end: float = math.inf
    channel: int | None = None  # counted from 0; None is the mixdown
    track: int | None = None  # among the audio tracks, counted from 0; None is the one with speech

    @property
    def is_segment(self) -> bool:
        return (self.start, self.end) != (0, math.inf)

    def __str__(self) -> str:
        indices = {"track": self.track, "channel": self.channel}
        details = [f"{name} {index}" for name, index in indices.items() if index is not None]
        if self.is_segment:
            details.append(f"from {self.start:g} s")
        return ", ".join([self.path, *details])


class AudioInfo(NamedTuple):
    """The properties of a decoded clip. A table of clips has them as the columns `audio_digest` and so on."""

    problem: str = ""  # why the clip is unusable; empty if it is usable
    digest: str = ""  # of the samples, independent of the file that holds them
    seconds: float = 0.0
    rate: int = 0
    format: str = ""
    clipped: float = 0.0  # fraction of the samples at full scale
    level: float = 0.0  # RMS, in dB of full scale


class DecodedAudio(NamedTuple):
    """Mono samples at their original sample rate."""

    samples: Waveform
    info: AudioInfo

    def resample_to(self, sample_rate: int) -> Waveform:
        """Return the samples at `sample_rate`, in [-1, 1)."""
        import soxr

        waveform = self.samples
        if sample_rate != self.info.rate:
            waveform = soxr.resample(waveform, self.info.rate, sample_rate)
        return waveform.clip(-1, 32767 / 32768)  # resampling overshoots


def read_clip(clip: Clip) -> DecodedAudio:
    """Decode `clip` without the rest of its file. Raises InputError with the cause if it is unusable."""
    with _open_speech_track(clip.path, clip.track, keep_open=clip.is_segment) as reader:
        if clip.channel is not None and clip.channel >= reader.channel_count:
            raise InputError(f"no channel {clip.channel}: it has {reader.channel_count}, counted from 0")
        return create_decoded_audio(_read_samples(reader, clip), reader.sample_rate, reader.encoding, clip.channel)


def read_waveform(clip: Clip, sample_rate: int) -> Waveform:
    """Return the samples of `read_clip` at `sample_rate`."""
    return read_clip(clip).resample_to(sample_rate)


def read_segment(clip: Clip, start: float, end: float) -> DecodedAudio:
    """Like `read_clip`, from `start` to `end` seconds of the file of `clip`."""
    return read_clip(clip._replace(start=start, end=end))


def measure_duration(path: str, track: int | None = None) -> float:
    """Return the seconds of `track` in the file `path`. Raises InputError with the cause if it is unusable."""
    with _open_speech_track(path, track, keep_open=True) as reader:
        return reader.count_samples() / reader.sample_rate


def count_tracks(path: str) -> int:
    """Return the number of audio tracks in the file `path`."""
    from bench.audio.reader import open_track

    with open_track(path) as reader:
        return reader.track_count


def count_channels(path: str, track: int | None = None) -> int:
    """Return the number of channels of `track` in the file `path`; by default, of the track with speech."""
    with _open_speech_track(path, track, keep_open=False) as reader:
        return reader.channel_count


def create_decoded_audio(
    channels: np.ndarray, sample_rate: int, encoding: str, channel: int | None = None
) -> DecodedAudio:
    """Select `channel`, or mix `channels` down if it is None. Raises InputError if the samples are unusable.

    `channels` has the shape (sample_count, channel_count). `encoding` is a name such as `WAV PCM_16`.
    """
    layout = {1: "mono", 2: "stereo"}.get(channels.shape[1], f"{channels.shape[1]} channels")
    if channel is not None:
        channels = channels[:, [channel]]
    seconds = len(channels) / sample_rate
    if seconds < MIN_SECONDS:
        raise InputError(f"too short: {seconds:.3f} s, and the minimum is {MIN_SECONDS} s")
    if not np.abs(channels).max() < MAX_AMPLITUDE:
        raise InputError("some samples are not numbers")
    samples = mix_down(channels, sample_rate)
    if np.ptp(samples) <= MAX_SILENT_RANGE:
        raise InputError(SILENT_MESSAGE)
    # A float file may peak above 1, and clipping it would add distortion.
    samples /= max(1.0, float(np.abs(samples).max()))
    clipped_fraction = float(np.mean(np.abs(samples) >= 0.999))
    level = round(20 * math.log10(samples.std()), 1)
    digest = compute_hash(samples, sample_rate)
    info = AudioInfo("", digest, seconds, sample_rate, f"{encoding} {layout}", clipped_fraction, level)
    return DecodedAudio(samples, info)


def describe_os_error(error: OSError) -> str:
    """Return why a file is unusable, given the `error` of opening it."""
    return "no such file" if isinstance(error, FileNotFoundError) else f"cannot be opened: {error.strerror}"


def create_too_long_error(seconds: float) -> InputError:
    """Return the error for a clip of `seconds`, which is over `MAX_SECONDS`."""
    return InputError(
        f"too long: {seconds:.0f} s, and the limit is {MAX_SECONDS} s; "
        "list segments by start and end, or predict with --window or --vad"
    )


@contextmanager
def _open_speech_track(path: str, track: int | None, keep_open: bool) -> Iterator[TrackReader]:
    from bench.audio.reader import open_track
    from bench.audio.tracks import select_track

    with open_track(path, track, keep_open=keep_open) as reader:
        if track is not None or len(reader.decodable_tracks) == 1:
            yield reader
            return
    with open_track(path, select_track(path, reader.decodable_tracks), keep_open=keep_open) as reader:
        yield reader


def _read_samples(reader: TrackReader, clip: Clip) -> np.ndarray:
    sample_rate = reader.sample_rate
    if min(clip.end, reader.estimated_sample_count / sample_rate) - clip.start > MAX_SECONDS:
        _check_bounds(clip, reader.count_samples() / sample_rate)  # before anything is decoded
    end = min(clip.end, clip.start + MAX_SECONDS + 1)
    start_index, stop_index = (round(min(seconds, MAX_TIME_SECONDS) * sample_rate) for seconds in (clip.start, end))
    channels = reader.read_samples(start_index, stop_index)
    if len(channels) < stop_index - start_index or not 0 < len(channels) <= MAX_SECONDS * sample_rate:
        _check_bounds(clip, reader.count_samples() / sample_rate)
    return channels


def _check_bounds(clip: Clip, seconds: float) -> None:
    """Raise InputError if `clip` is too long, or lies outside a recording that lasts `seconds`."""
    if clip.start >= seconds or seconds + OVERRUN_SECONDS < clip.end < math.inf:
        raise InputError(f"the segment lies past the end of the recording, which lasts {seconds:.2f} s")
    if (length := min(clip.end, seconds) - clip.start) > MAX_SECONDS:
        raise create_too_long_error(length)
