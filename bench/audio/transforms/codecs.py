"""Lossy encoding and decoding in memory, with FFmpeg's codecs."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, cast

import numpy as np

from bench.audio.mixing import scale_samples
from bench.audio.transforms.base import Transform
from bench.audio.transforms.signals import limit_peak
from benchcore.component import declare_parameter
from benchcore.errors import InputError
from benchcore.frames import Waveform


class CodecSettings(NamedTuple):
    title: str
    encoder: str
    decoder: str
    sample_format: str  # of the encoder's input
    sample_rate: int
    delay_seconds: float  # from the encoder's input to the decoder's output
    bitrates: Sequence[int]  # kbit/s
    default_bitrate: int
    options: Mapping[str, str] = {}


# Opus is the slowest transform, and its default complexity of 10 nearly doubles the time.
OPUS_OPTIONS = {"application": "voip", "compression_level": "2"}
CODECS = {
    "opus": CodecSettings("Opus", "libopus", "opus", "flt", 16000, 0.0065, range(6, 129), 12, OPUS_OPTIONS),
    "mp3": CodecSettings("MP3", "libmp3lame", "mp3float", "s16p", 16000, 1105 / 16000, range(8, 65, 8), 24),
    "aac": CodecSettings("AAC", "aac", "aac", "fltp", 16000, 1024 / 16000, range(12, 65), 24, {"aac_coder": "fast"}),
    "mulaw": CodecSettings("G.711 mu-law", "pcm_mulaw", "pcm_mulaw", "s16", 8000, 0, [64], 64),
}


class Codec(Transform):
    """Encoded with a lossy codec, and decoded again."""

    kind = "codec"
    name: Literal["opus", "mp3", "aac", "mulaw"] = declare_parameter("opus", "opus, mp3, aac or mulaw")
    bitrate: int | None = declare_parameter(None, "kbit/s; by default 12 for opus, and 24 for mp3 and aac")

    def __post_init__(self) -> None:
        settings = CODECS[self.name]
        if self.bitrate is None:
            self.bitrate = settings.default_bitrate
        if self.bitrate not in (bitrates := settings.bitrates):
            choices = ", ".join(map(str, bitrates)) if len(bitrates) < 10 else f"{bitrates[0]} to {bitrates[-1]}"
            raise InputError(
                f"codec:bitrate={self.bitrate} is not valid for {self.name}: choose from {choices} kbit/s."
            )

    def transform_waveform(self, waveform: Waveform, sample_rate: int, rng: np.random.Generator) -> Waveform:
        import soxr

        settings = CODECS[self.name]
        samples = limit_peak(soxr.resample(waveform, sample_rate, settings.sample_rate))
        decoded, decoded_rate = _encode_and_decode(samples, settings, self.bitrate or settings.default_bitrate)
        aligned = soxr.resample(decoded[round(settings.delay_seconds * decoded_rate) :], decoded_rate, sample_rate)
        return limit_peak(aligned[: len(waveform)])

    def describe_copy(self) -> str:
        return f"encoded with {CODECS[self.name].title} at {self.bitrate} kbit/s"


def _encode_and_decode(samples: Waveform, settings: CodecSettings, bitrate: int) -> tuple[Waveform, int]:
    """Return the decoded samples, which begin with the codec's delay and end with padding, and their sample rate."""
    import av

    encoder = cast("av.AudioCodecContext", av.CodecContext.create(settings.encoder, "w"))
    decoder = cast("av.AudioCodecContext", av.CodecContext.create(settings.decoder, "r"))
    for context in (encoder, decoder):
        context.sample_rate, context.layout, context.thread_count = settings.sample_rate, "mono", 1
    encoder.format, encoder.bit_rate = settings.sample_format, 1000 * bitrate
    encoder.options = dict(settings.options)
    encoder.open()
    if settings.encoder == "aac":
        decoder.extradata = encoder.extradata
    frame = av.AudioFrame.from_ndarray(np.pad(samples, (0, settings.sample_rate // 50))[None], "flt", "mono")
    frame.sample_rate = settings.sample_rate
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    frames = [frame for packet in packets for frame in decoder.decode(av.Packet(bytes(packet)))]
    return scale_samples(np.concatenate([frame.to_ndarray()[0] for frame in frames])), frames[0].sample_rate
