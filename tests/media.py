"""Media files as encoders and recorders write them, and edits of a corpus's clips."""

import io
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import soundfile
from support import SAMPLE_RATE, write_audio

from bench.audio.decoding import Clip, read_clip
from bench.corpora.synthesis import synthesize_speech

SPEECH = np.concatenate([synthesize_speech(0, "neutral", take_index) for take_index in range(4)])
OTHER_SPEECH = np.resize(
    np.concatenate([synthesize_speech(1, "angry", take_index) for take_index in range(4)]), len(SPEECH)
)
HISS = np.random.default_rng(0).normal(0, 0.003, len(SPEECH)).astype(np.float32)


def encode_media(path, muxer, codec, tracks=(SPEECH,), *, layout="mono", piped=False, options=None, vbr=False):
    """Write each of `tracks`. With `piped`, the muxer cannot seek back to complete its header."""
    content = io.BytesIO()
    with av.open(SimpleNamespace(write=content.write) if piped else content, "w", muxer, options) as container:
        streams = [container.add_stream(codec, rate=SAMPLE_RATE, layout=layout) for _ in tracks]
        for stream in streams:
            stream.cctx.qscale = vbr
        for stream, waveform in zip(streams, tracks, strict=True):
            channels = np.tile(waveform.astype(np.float32), (stream.cctx.channels, 1))
            frame = av.AudioFrame.from_ndarray(channels, format="fltp", layout=layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    path = Path(path).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.getvalue())
    return path


def read_samples(path, *segment, **selection):
    return read_clip(Clip(str(path), *segment, **selection)).resample_to(SAMPLE_RATE)


def compute_gain(waveform, source=SPEECH):
    """Return the least-squares amplitude of `source` within `waveform`."""
    return waveform[: len(source)] @ source / (source @ source)


def rewrite_class(table, emotion, directory, transform, sample_rate=SAMPLE_RATE):
    for row in table.index[table["emotion"] == emotion]:
        waveform = transform(soundfile.read(table["file"][row])[0])
        table.loc[row, "file"] = str(write_audio(directory / f"{row}.wav", waveform, sample_rate))
    return table


def randomize_classes(table):
    """Each speaker keeps three clips of each class, which are unrelated to the audio."""
    rng = np.random.default_rng(1)
    emotions = table.groupby("speaker")["emotion"].transform(rng.permutation)
    return table[["file", "speaker", "sex"]].assign(emotion=emotions)
