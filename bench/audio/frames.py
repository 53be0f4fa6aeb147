"""Decoding the packets of an audio stream into arrays of samples."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import cast

import av
import numpy as np
from av.container import InputContainer

from bench.audio.mixing import scale_samples
from bench.audio.structure import is_partial_mp3_frame
from benchcore.errors import InputError

TRUNCATED_MESSAGE = "truncated; copy or download it again"
CONTAINER_NAMES = {"mov": "MP4", "matroska": "MKV"}
CODEC_NAMES = {
    "pcm_f32": "float",
    "pcm_f64": "double",
    "pcm_mulaw": "ulaw",
    "pcm_alaw": "alaw",
    "mp3": "mpeg_layer_iii",
}
NOISE_FILLING_CODECS = ("aac", "ac3", "eac3")  # their random state survives a seek
NMS_ADPCM_BLOCK_BYTES = (42, 62, 82)
G721_G723_TAGS = ("\x14", "\x40", "\x17", "\x19", "\x1a")  # two in WAV, and three in AU


def get_demuxer(container: InputContainer) -> str:
    """Return the first name of the demuxer that opened `container`."""
    return container.format.name.partition(",")[0]


def describe_encoding(container: InputContainer, stream: av.AudioStream) -> str:
    """Return the container and the sample encoding, as in `WAV PCM_16` or `OGG OPUS`."""
    demuxer, codec = get_demuxer(container), stream.cctx.codec.canonical_name
    if demuxer == "flac":
        codec = f"pcm_{stream.cctx.bits_per_raw_sample}"
    codec = re.sub(r"(?<=\d)[lb]e$", "", codec).replace("pcm_s", "pcm_")
    return f"{CONTAINER_NAMES.get(demuxer, demuxer)} {CODEC_NAMES.get(codec, codec)}".upper()


def check_codec(stream: av.AudioStream) -> None:
    """Raise InputError if FFmpeg would decode `stream` to wrong samples without reporting an error."""
    if stream.cctx.name == "amrnb" and stream.cctx.block_align in NMS_ADPCM_BLOCK_BYTES:  # both have one WAV tag
        codec = "NMS ADPCM"
    elif stream.cctx.name.startswith("g726") and stream.cctx.codec_tag[:1] in G721_G723_TAGS:
        codec = "G.721 or G.723 ADPCM"
    else:
        return
    raise InputError(f"unsupported codec {codec}; convert the file to PCM, as with `sndfile-convert -pcm16`")


def is_byte_addressed(container: InputContainer, stream: av.AudioStream) -> bool:
    """Return whether byte offsets replace timestamps, which FFmpeg would derive from an inexact byte rate."""
    return get_demuxer(container) in ("wav", "w64", "aiff") and not stream.cctx.name.startswith("pcm_")


def decode_frames(
    container: InputContainer, stream: av.AudioStream, *, is_rifx: bool, start_timestamp: int | None = None
) -> Iterator[av.AudioFrame]:
    """Decode from the current position to the end. Raises InputError at a damaged or incomplete packet.

    After a seek, `start_timestamp` is its target. The samples then do not depend on what was decoded before.
    """
    decoder, packets = stream.cctx, container.demux(stream)
    if is_rifx and decoder.name.endswith("le"):  # FFmpeg ignores that the samples of a RIFX file are big-endian
        decoder = _create_decoder(stream, decoder.name.removesuffix("le") + "be")
    elif start_timestamp is not None and decoder.name in NOISE_FILLING_CODECS:
        decoder = _create_decoder(stream, decoder.name)
        packets = skip_to_timestamp(packets, start_timestamp)
    is_mp3, uses_offsets = get_demuxer(container) == "mp3", is_byte_addressed(container, stream)
    has_output, last_packet = False, None
    try:
        for packet in packets:
            last_packet = packet if packet.size else last_packet
            if uses_offsets:
                packet.pts = packet.pos
            try:
                frames = decoder.decode(packet)
            except av.FFmpegError:
                # Decoding may start within a frame, an MP3 tag arrives as a packet, and a stream may end in a sample.
                if has_output and not is_mp3 and packet.size >= stream.cctx.block_align:
                    raise
                continue
            has_output = has_output or bool(frames)
            yield from frames
    except av.FFmpegError as error:
        raise InputError(f"damaged or truncated ({error.strerror})") from None
    if is_mp3 and last_packet is not None and is_partial_mp3_frame(bytes(last_packet), stream.cctx.rate):
        raise InputError(TRUNCATED_MESSAGE)


def skip_to_timestamp[T: av.Packet[av.AudioStream] | av.AudioFrame](items: Iterator[T], timestamp: int) -> Iterator[T]:
    """Yield the packets or frames from the last one that starts at or before `timestamp`."""
    previous: list[T] = []
    for item in items:
        if item.pts is None or item.pts > timestamp:
            yield from chain(previous, [item], items)
            return
        previous = [item]
    yield from previous


def convert_frames(frames: Iterator[av.AudioFrame], template: av.AudioFrame) -> Iterator[av.AudioFrame]:
    """Convert `frames` to the format of `template`. Concatenated recordings can change it within a stream."""
    expected = _get_format(template)
    resamplers: dict[tuple[str, int, int], av.AudioResampler] = {}
    for frame in frames:
        if (actual := _get_format(frame)) == expected:
            yield frame
            continue
        if actual not in resamplers:
            resamplers[actual] = av.AudioResampler(template.format, template.layout, template.rate, threads=1)
        yield from resamplers[actual].resample(frame)


def stack_frames(frames: Sequence[av.AudioFrame]) -> np.ndarray:
    """Return `frames` as float32 samples of shape (sample_count, channel_count), with full scale at 1."""
    values = np.concatenate([frame.to_ndarray() for frame in frames], axis=1)
    values = values.T if frames[0].format.is_planar else values.reshape(-1, frames[0].layout.nb_channels)
    return scale_samples(values).astype(np.float32, order="C", copy=False)


def _create_decoder(stream: av.AudioStream, name: str) -> av.AudioCodecContext:
    decoder = cast("av.AudioCodecContext", av.CodecContext.create(name, "r"))
    decoder.extradata, decoder.rate, decoder.layout = stream.cctx.extradata, stream.cctx.rate, stream.cctx.layout
    decoder.pkt_timebase, decoder.thread_count = stream.time_base, 1
    return decoder


def _get_format(frame: av.AudioFrame) -> tuple[str, int, int]:
    return frame.format.name, frame.layout.nb_channels, frame.rate
