"""Reading one list of clips in several formats, and the memory that Parquet with embedded audio takes."""

import io
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from bench.corpora.loader import load_corpus
from bench.experiment.options import make_experiment
from bench.storage.cache import Cache
from speed.corpora import generate_empty_corpus
from speed.harness import Row, time_bench_command, time_in_subprocess

CLIP_COUNT = 250_000
REPEAT_COUNT = 3
PARQUET_GIGABYTES = (0.25, 2)
ROWS_PER_GROUP = 100  # as `datasets` writes audio
SAMPLE_RATE = 48000


def run_suite(work_directory: Path) -> Iterator[Row]:
    manifest = generate_empty_corpus(work_directory / "lists", CLIP_COUNT)
    for name, path in write_lists(manifest).items():
        timing = time_in_subprocess(measure_loading, path)
        yield {"Job": name, "CPU seconds": min(timing.parse_json_lines()), "Peak, MB": round(timing.total_mb)}
    for gigabytes in PARQUET_GIGABYTES:
        directory = work_directory / "parquet"
        path = write_parquet(directory, gigabytes)
        timing = time_bench_command("info", corpus=path, cache=directory, jobs=1)
        yield {"Job": f"bench info, {gigabytes} GB of Parquet", "Peak, MB": round(timing.total_mb)}
        shutil.rmtree(directory)


def write_lists(manifest: Path) -> dict[str, Path]:
    """Write the clips of `manifest`, as segments with ids, beside it in each format. Return the paths by format."""
    directory, table = manifest.parent, pd.read_csv(manifest, dtype=str)
    starts = np.arange(len(table)) % 997 / 100
    table = table.assign(id="utt" + table.index.astype(str), start=starts, end=(starts + 2.5).round(2))
    table.to_csv(manifest, index=False)
    table.to_json(directory / "clips.jsonl", orient="records", lines=True)
    table = table.assign(recording="rec" + table.index.astype(str))
    kaldi_files = {
        "wav.scp": ["recording", "file"],
        "segments": ["id", "recording", "start", "end"],
        "utt2spk": ["id", "speaker"],
        "utt2emo": ["id", "emotion"],
        "utt2arousal": ["id", "arousal"],
    }
    for name, columns in kaldi_files.items():
        table[columns].to_csv(directory / name, sep=" ", header=False, index=False)
    return {"CSV": manifest, "JSON lines": directory / "clips.jsonl", "Kaldi": directory / "wav.scp"}


def write_parquet(directory: Path, gigabytes: float) -> Path:
    """Write one file of about `gigabytes`, with clips of 2 s of stereo noise."""
    import pyarrow
    from pyarrow import parquet

    rng, path = np.random.default_rng(0), directory / "train.parquet"

    def create_row(index: int) -> dict[str, object]:
        file = io.BytesIO()
        soundfile.write(file, rng.uniform(-0.3, 0.3, (2 * SAMPLE_RATE, 2)), SAMPLE_RATE, "PCM_32", format="WAV")
        return {"audio": {"bytes": file.getvalue(), "path": f"{index}.wav"}, "speaker": index % 10, "label": index % 3}

    directory.mkdir()
    with parquet.ParquetWriter(path, pyarrow.Table.from_pylist([create_row(0)]).schema) as writer:
        row_count = 0
        while path.stat().st_size < gigabytes * 1e9:
            rows = list(map(create_row, range(row_count, row_count + ROWS_PER_GROUP)))
            writer.write_table(pyarrow.Table.from_pylist(rows))
            row_count += ROWS_PER_GROUP
    return path


def measure_loading(path: str) -> None:
    """Print the CPU seconds of each of several loadings of the corpus at `path`."""
    for _ in range(REPEAT_COUNT):
        start_time = time.process_time()
        corpus = load_corpus(make_experiment(corpus=path), Cache(Path(path).parent))
        assert len(corpus.table) == CLIP_COUNT
        print(time.process_time() - start_time)
