import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st
from media import SPEECH, encode_media, read_samples
from scipy.signal import correlate
from support import SAMPLE_RATE, read_corpus, write_audio, write_tree

from bench.audio import decoding, reader
from bench.audio.decoding import Clip, measure_duration, read_clip
from bench.storage.cache import compute_hash
from benchcore.errors import InputError
from featuresets.acoustic.cepstral import Mfcc

ENCODINGS = {
    "a.m4a": {"muxer": "mp4", "codec": "aac", "options": {"movflags": "frag_keyframe+delay_moov"}},
    "a.mp4": {"muxer": "mp4", "codec": "aac"},
    "a.aac": {"muxer": "adts", "codec": "aac"},
    "a.webm": {"muxer": "webm", "codec": "libopus", "piped": True},
    "webm.wav": {"muxer": "webm", "codec": "libopus", "piped": True},
    "piped.mp3": {"muxer": "mp3", "codec": "libmp3lame", "piped": True, "vbr": True},
    "piped.wav": {"muxer": "wav", "codec": "pcm_s16le", "piped": True},
    "piped.w64": {"muxer": "w64", "codec": "pcm_s16le", "piped": True},
    "piped.aiff": {"muxer": "aiff", "codec": "pcm_s16be", "piped": True},
    "piped.flac": {"muxer": "flac", "codec": "flac", "piped": True},
    "adpcm.wav": {"muxer": "wav", "codec": "adpcm_ima_wav"},
}
LONG_SPEECH = np.resize(SPEECH, 12 * SAMPLE_RATE)


def write_clip(name, waveform=SPEECH, **options):
    """FFmpeg encodes the names in `ENCODINGS`, and libsndfile the others."""
    if name in ENCODINGS:
        return encode_media(name, tracks=[waveform], **ENCODINGS[name], **options)
    return write_audio(Path(name).resolve(), waveform, **options)


def assert_contains_speech(path):
    """Codecs add a delay and padding, of less than 0.2 s."""
    waveform = read_samples(path)
    assert 0 <= len(waveform) - len(SPEECH) < 0.2 * SAMPLE_RATE
    assert correlate(waveform, SPEECH).max() > 0.85 * np.linalg.norm(waveform) * np.linalg.norm(SPEECH)
    assert measure_duration(str(path)) == pytest.approx(len(waveform) / SAMPLE_RATE, abs=1e-3)


def compute_ogg_checksum(page):
    checksum = 0
    for value in page:
        checksum ^= value << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (0x104C11DB7 if checksum >> 31 else 0)
    return checksum


@pytest.mark.parametrize(
    ("name", "waveform", "options"),
    [
        ("a.wav", SPEECH, {"subtype": "PCM_16"}),
        ("a.wav", SPEECH, {"subtype": "PCM_24"}),
        ("a.wav", SPEECH, {"subtype": "FLOAT"}),
        ("é.flac", SPEECH, {}),
        ("a.aiff", SPEECH, {}),
        ("a.wav", np.column_stack([SPEECH * 0.5, SPEECH * 1.5]), {}),
        ("a.wav", soxr.resample(SPEECH, SAMPLE_RATE, 48000), {"rate": 48000}),
    ],
)
def test_lossless_encodings_give_similar_features(name, waveform, options):
    expected, actual = Mfcc().extract(SPEECH), Mfcc().extract(read_samples(write_clip(name, waveform, **options)))
    assert (np.abs(actual - expected).mean(0) < 0.1 * expected.std(0)).all()


@pytest.mark.parametrize(
    ("name", "options"), [("a.flac", {}), ("a.ogg", {}), ("a.mp3", {}), ("a.mp4", {}), ("a.mp4", {"layout": "5.1"})]
)
def test_file_and_segment_are_aligned_with_source(name, options):
    path = write_clip(name, **options)
    assert np.corrcoef(read_samples(path)[: len(SPEECH) - 1], SPEECH[:-1])[0, 1] > 0.9
    assert np.corrcoef(read_samples(path, 2.5, 3.5), SPEECH[40000:56000])[0, 1] > 0.9


@pytest.mark.parametrize(
    "name",
    ["a.wav", "a.aiff", "a.flac", "a.caf", "a.w64", "a.ogg", "a.mp3", "a.m4a", "a.mp4", "a.aac", "a.webm", "piped.mp3"],
)
def test_truncated_file_is_refused(name):
    path = write_clip(name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match="truncated"):
        read_samples(path)


def test_m4a_with_non_utf8_tags_is_decoded():
    path = write_clip("a.mp4")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9\xff\xfe\xe9"))
    assert np.corrcoef(read_samples(path)[:16000], SPEECH[:16000])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *[("a.wav", {"subtype": name}) for name in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")],
        *[("a.flac", {"subtype": name}) for name in ("PCM_S8", "PCM_16", "PCM_24")],
        ("a.wav", {"endian": "BIG"}),
        ("a.wav", {"format": "RF64"}),
    ],
)
def test_lossless_mono_matches_libsndfile_exactly(name, options):
    path = write_clip(name, **options)
    expected = soundfile.read(path, dtype="float32")[0]
    audio = read_clip(Clip(str(path)))
    np.testing.assert_array_equal(audio.samples, expected)
    assert audio.info.digest == compute_hash(expected, SAMPLE_RATE)


@pytest.mark.parametrize("name", ENCODINGS)
def test_complete_recording_is_read_completely(name):
    assert_contains_speech(write_clip(name))


def test_gsm_wav_is_read_completely():
    assert_contains_speech(write_clip("a.wav", subtype="GSM610"))


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *[("a.wav", subtype) for subtype in ("G721_32", "NMS_ADPCM_16", "NMS_ADPCM_24", "NMS_ADPCM_32")],
        *[("a.au", subtype) for subtype in ("G721_32", "G723_24", "G723_40")],
    ],
)
def test_incorrectly_decoded_codec_is_refused(name, subtype):
    with pytest.raises(InputError, match="unsupported codec"):
        read_samples(write_clip(name, subtype=subtype))


def test_ogg_without_end_of_stream_flag_is_read_completely():
    path = write_clip("a.ogg")
    content = path.read_bytes()
    offset = content.rindex(b"OggS")
    page = bytearray(content[offset:])
    page[5], page[22:26] = page[5] & ~4, bytes(4)
    page[22:26] = struct.pack("<I", compute_ogg_checksum(page))
    path.write_bytes(content[:offset] + page)
    assert_contains_speech(path)


def test_chained_ogg_duration_covers_every_stream():
    Path("chained.ogg").write_bytes(write_clip("a.ogg").read_bytes() + write_clip("b.ogg").read_bytes())
    assert measure_duration("chained.ogg") == pytest.approx(2 * len(SPEECH) / SAMPLE_RATE, abs=0.1)


@pytest.mark.parametrize("size", [0, 2 * len(SPEECH) + 44, len(SPEECH) // 5, 0x7FFFF000, 0xFFFFFFFF - 36])
@pytest.mark.parametrize("trailer", [b"", b"LIST\x04\0\0\0INFO"])
def test_wav_with_wrong_data_size_is_read_completely(size, trailer):
    path = write_clip("a.wav")
    expected, content = read_samples(path), bytearray(path.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", size + 36), struct.pack("<I", size)
    path.write_bytes(content + trailer)
    np.testing.assert_array_equal(read_samples(path), expected)


@pytest.mark.parametrize("trailer", [b"TAG" + bytes(2000), b"\xff" * 2000, b"<?xml ?>\n" * 200])
def test_wav_trailer_is_not_read_as_samples(trailer):
    path = write_clip("a.wav")
    path.write_bytes(path.read_bytes() + trailer)
    assert len(read_samples(path)) == len(SPEECH)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3", *ENCODINGS])
def test_segments_are_sample_accurate_in_any_order(name):
    path = str(write_clip(name, LONG_SPEECH))
    recording, starts = read_clip(Clip(path)), [9.3, 0.5, 11.0, 4.567, 7.0]
    segments = {start: read_clip(Clip(path, start, start + 1)).samples for start in starts}
    for start in reversed(starts):
        expected = recording.samples[round(start * recording.info.rate) :][: recording.info.rate]
        assert np.std(segments[start] - expected) < 0.03 * expected.std()  # AAC synthesises random noise
        np.testing.assert_array_equal(read_clip(Clip(path, start, start + 1)).samples, segments[start])


@pytest.mark.parametrize("name", ["piped.mp3", "a.aac"])
def test_decoded_frame_count_is_independent_of_recording_length(name, monkeypatch):
    path = write_clip(name, LONG_SPEECH)
    content = path.read_bytes()
    path.write_bytes(content[content.index(b"\xff") :] * 100)  # the frames, without the ID3 tag
    decoded_counts, decode_frames = [], reader.decode_frames

    def record_frames(*arguments, **options):
        for frame in decode_frames(*arguments, **options):
            decoded_counts.append(frame.samples)
            yield frame

    monkeypatch.setattr(reader, "decode_frames", record_frames)
    assert measure_duration(str(path)) == pytest.approx(1200, abs=20)
    assert len(read_samples(path, 1100, 1102)) == 2 * SAMPLE_RATE
    assert sum(decoded_counts) < 20 * SAMPLE_RATE


@pytest.mark.parametrize(
    "playlist",
    ["ffconcat version 1.0\nfile a.aac\n", "#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\na.aac\n#EXT-X-ENDLIST\n"],
)
@pytest.mark.parametrize("name", ["list.m3u8", "list.wav"])
def test_playlist_entries_are_not_opened(name, playlist):
    write_clip("a.aac")
    Path(name).write_text(playlist)
    with pytest.raises(InputError, match="not audio"):
        read_samples(name)


def test_media_files_in_directory_are_listed_or_skipped(tmp_path):
    webm = write_clip("a.webm").read_bytes()
    files = {"s1_sad.webm": webm, "s2_sad.aac": b"1", "s3_sad.AMR": b"2", "s4_sad.blob": webm, "recording": webm}
    corpus = read_corpus(write_tree(tmp_path / "corpus", files | {"s5_sad.txt": "text"}), pattern="{speaker}_{emotion}")
    assert sorted(corpus.table["speaker"]) == ["s1", "s2", "s3", "s4"]
    assert [entry.file for entry in corpus.skipped] == ["recording"]


def test_float_samples_above_full_scale_are_rescaled():
    waveform = read_samples(write_clip("a.wav", SPEECH * 3 / np.abs(SPEECH).max(), subtype="FLOAT"))
    assert np.abs(waveform).max() <= 1
    assert np.corrcoef(waveform, SPEECH)[0, 1] > 0.999999


def test_nan_samples_are_refused():
    with pytest.raises(InputError, match="not numbers"):
        read_samples(write_clip("a.wav", np.append(SPEECH, np.nan), subtype="FLOAT"))


def test_segment_of_long_recording_uses_bounded_memory():
    path = write_clip("long.wav", np.resize(SPEECH, SAMPLE_RATE * (decoding.MAX_SECONDS + 1)))
    tracemalloc.start()
    with pytest.raises(InputError, match="too long"):
        read_samples(path)
    assert len(read_samples(path, 500, 502)) == 2 * SAMPLE_RATE
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("segment", [(60, 61), (1, 60)])
def test_segment_past_end_is_refused(segment):
    with pytest.raises(InputError, match="past the end"):
        read_samples(write_clip("a.wav"), *segment)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.m4a", "a.webm", "a.ogg", "a.mp3"])
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(0, 255)), min_size=1, max_size=6))
def test_damaged_file_gives_finite_samples_or_input_error(name, edits):
    content = bytearray((Path(name) if Path(name).exists() else write_clip(name, SPEECH[:8000])).read_bytes())
    for offset, value in edits:
        content[offset] = value
    Path("damaged").write_bytes(content)
    try:
        result = np.isfinite(read_samples("damaged")).all()
    except InputError as error:
        result = str(error)
    assert result
