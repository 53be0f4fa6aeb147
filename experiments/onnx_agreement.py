"""The largest difference between a Whisper model's probabilities and those of its ONNX file in another interpreter.

python experiments/onnx_agreement.py MODEL AUDIO_DIRECTORY PYTHON     where PYTHON has only onnxruntime and numpy
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import bench

SAMPLE_RATE = 16000
CLIP_COUNTS = {0.5: 4, 3: 4, 45: 1}  # by duration in seconds
RUNNER = """
import numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx")
numpy.save("outputs.npy", [session.run(None, {"waveform": clip})[0] for clip in numpy.load("clips.npz").values()])
"""

model, paths = bench.load_model(sys.argv[1]), sorted(Path(sys.argv[2]).rglob("*.wav"))
speech = np.concatenate([soundfile.read(path, dtype="float32")[0] for path in paths[:50]])
durations = np.repeat(list(CLIP_COUNTS), list(CLIP_COUNTS.values()))
clips = [speech[7 * index * SAMPLE_RATE :][: round(seconds * SAMPLE_RATE)] for index, seconds in enumerate(durations)]
with tempfile.TemporaryDirectory() as directory:
    bench.export_model(model, Path(directory, "model.onnx"))
    np.savez(Path(directory, "clips.npz"), *clips)
    subprocess.run([Path(sys.argv[3]).absolute(), "-I", "-c", RUNNER], cwd=directory, check=True)
    outputs, byte_count = np.load(Path(directory, "outputs.npy")), Path(directory, "model.onnx").stat().st_size
expected = model.predict(clips, sample_rate=SAMPLE_RATE, keep_non_speech=True).filter(like="p_").to_numpy()
for seconds in CLIP_COUNTS:
    print(f"{seconds} s: {np.abs(outputs - expected)[durations == seconds].max():.1e}")
print(f"{byte_count / 1e6:.0f} MB")
