import pandas as pd
import soundfile
from support import run_bench, write_csv, write_tree
from table_support import NOISE


def test_note_counts_empty_rows_and_names_speakers(clip_table, corpus_manifest, tmp_path):
    sheet = clip_table[["file"]].assign(x=pd.Series(NOISE[:60]).mask(clip_table["speaker"].isin(["s1", "s3"])))
    notes = " ".join(
        run_bench(corpus_manifest, table=write_csv(sheet, tmp_path, "mine.csv"), features="mine").record.notes
    )
    assert "40.0% of the values are missing" in notes
    assert "24 of 60 clips have no value at all, among them every clip of the speakers s1, s3." in notes


PLUGIN = """
import numpy as np
from featuresets import Featureset

class Gaps(Featureset):
    def extract(self, waveform):
        return np.array([waveform.std(), np.nan, waveform.max() if len(waveform) % 4 == 0 else np.nan, waveform.min()])

    def columns(self, dims):
        return ["level", "dead", "rare", "trough"]

class Spectrum(Featureset):
    def extract(self, waveform):
        return np.fft.rfft(waveform, 8)
"""


def test_plugin_nan_columns_are_named_and_complex_values_are_refused(clip_table, corpus_manifest, tmp_path):
    plugin = write_tree(tmp_path, {"gaps.py": PLUGIN}) / "gaps.py"
    missing_count = 60 + sum(soundfile.info(file).frames % 4 != 0 for file in clip_table["file"])
    for _ in ("cold", "cached"):
        results = run_bench(corpus_manifest, plugin=plugin, features="gaps,spectrum")
        assert (
            f"gaps: {missing_count / 240:.1%} of the values are missing, and are imputed from the training clips. "
            "Columns that are missing for every clip (1 of 4): gaps_dead. "
            "Columns that are missing for most clips (1 of 4): gaps_rare."
        ) in results.record.notes
        assert "complex values" in results.failures["spectrum", "svm"]
