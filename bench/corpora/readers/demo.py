"""The built-in corpus: synthetic speech, so that a first run needs no data."""

import io
from functools import partial
from itertools import product

import pandas as pd

from bench.corpora.corpus import Corpus
from bench.corpora.synthesis import EMOTIONS, SAMPLE_RATE, synthesize_speech
from bench.execution.cache_keys import SIGNAL_LIBRARIES, get_versions, hash_project_source
from bench.storage.cache import Cache, compute_hash

SPEAKER_COUNT = 10
REPETITION_COUNT = 6  # of each emotion by each speaker


def read_demo(cache: Cache) -> Corpus:
    """Return the demo corpus, after synthesising the clips that are absent from `cache` or damaged."""
    directory = f"demo-{compute_hash(hash_project_source(), get_versions(*SIGNAL_LIBRARIES))}"
    rows = []
    for speaker_index, emotion, repetition in product(range(SPEAKER_COUNT), EMOTIONS, range(REPETITION_COUNT)):
        speaker = f"voice{speaker_index}"
        clip_id = f"{speaker}_{emotion}_{repetition}"
        create_content = partial(_synthesize_wav, speaker_index, emotion, repetition)
        path = cache.ensure_file(f"{directory}/{clip_id}.wav", create_content)
        sex = "female" if speaker_index % 2 else "male"
        rows.append((clip_id, path.name, str(path), speaker, sex, emotion))
    table = pd.DataFrame(rows, columns=["id", "file", "path", "speaker", "sex", "emotion"])
    note = "The demo corpus is synthetic. Its scores say nothing about real speech."
    return Corpus("demo", table, notes=[note], synthetic=True)


def _synthesize_wav(speaker_index: int, emotion: str, repetition: int) -> bytes:
    import soundfile

    content = io.BytesIO()
    soundfile.write(content, synthesize_speech(speaker_index, emotion, repetition), SAMPLE_RATE, format="WAV")
    return content.getvalue()
