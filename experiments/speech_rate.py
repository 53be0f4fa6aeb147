"""The clips of each 16 kHz corpus in which `bench predict` detects no speech.

python experiments/speech_rate.py MANIFEST...
"""

import sys
from pathlib import Path

import pandas as pd
import soundfile

from bench.audio.speech.detection import contains_speech

for manifest in map(Path, sys.argv[1:]):
    files = pd.read_csv(manifest, dtype=str)["file"]
    missed = [file for file in files if not contains_speech(soundfile.read(manifest.parent / file, dtype="float32")[0])]
    print(f"{manifest}: {1 - len(missed) / len(files):.1%} of {len(files):,} clips have speech", *missed, sep="\n  ")
