"""Which changes miss the cache, and which do not."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import get_predictions, run_bench, synthesize_vowel, write_audio, write_csv

import bench as api
from bench.execution import cache_keys
from bench.extraction import store
from featuresets.acoustic.cepstral import Mfcc


@pytest.fixture
def extractions(monkeypatch):
    """The waveforms that `mfcc` is extracted from. A run also extracts features for its audit."""
    waveforms = []
    extract_features = store.extract_features

    def record_call(featureset, batch, feature_types):
        if isinstance(featureset, Mfcc):
            waveforms.extend(batch)
        return extract_features(featureset, batch, feature_types)

    monkeypatch.setattr(store, "extract_features", record_call)
    return waveforms


def test_new_clip_costs_one_extraction(clip_table, corpus_manifest, tmp_path, extractions):
    run_bench(write_csv(clip_table[1:], tmp_path), cache="c")
    assert len(extractions) == 59
    run_bench(corpus_manifest, cache="c")
    assert len(extractions) == 60


def test_copied_corpus_is_not_extracted_again(clip_table, corpus_manifest, tmp_path, extractions):
    run_bench(corpus_manifest)
    extractions.clear()
    clip_table["file"] = [shutil.copy(file, tmp_path / f"{row}.wav") for row, file in enumerate(clip_table["file"])]
    assert len(run_bench(write_csv(clip_table, tmp_path)).predictions) == 60
    assert not extractions


def test_overwritten_file_is_extracted_again(clip_table, tmp_path, extractions):
    clip_table.loc[0, "file"] = str(write_audio(tmp_path / "a.wav", synthesize_vowel(100)))
    before = run_bench(write_csv(clip_table, tmp_path))
    extractions.clear()
    write_audio(tmp_path / "a.wav", synthesize_vowel(201))
    assert run_bench(tmp_path / "manifest.csv").record.digest != before.record.digest
    assert len(extractions) == 1


def test_vectors_and_frames_come_from_one_extraction(corpus_manifest, extractions):
    run_bench(corpus_manifest, features="mfcc,mfcc-gmm:components=2", protocol="split", cache="c")
    assert len(extractions) == 60


@pytest.mark.parametrize(
    "overrides",
    [
        {"features": "mfcc:coefficients=3"},
        {"clf": "mlp:epochs=1"},
        {"normalize": "speaker"},
        {"seed": 1},
        {"classes": "angry+sad,happy,neutral"},
        {"protocol": "kfold:2"},
    ],
)
def test_changed_setting_misses_cache(corpus_manifest, overrides):
    base = {"clf": "mlp:epochs=3"}
    before = list(get_predictions(run_bench(corpus_manifest, **base)).values())
    cached = get_predictions(run_bench(corpus_manifest, **base | overrides))
    assert list(cached.values()) != before
    assert cached == get_predictions(run_bench(corpus_manifest, cache="empty", **base | overrides))


def test_source_hash_covers_edited_and_moved_modules(monkeypatch, tmp_path):
    package = tmp_path / "copied_package"
    shutil.copytree(Path(api.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "__init__.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(cache_keys, "PROJECT_PACKAGES", [package.name])
    hash_source = cache_keys.hash_project_source.__wrapped__
    hashes = [hash_source()]
    (package / "added.py").write_text("EDITED = 1")
    hashes.append(hash_source())
    moved = (package / "added.py").rename(package / "corpora" / "added.py")
    hashes.append(hash_source())
    moved.write_text("EDITED = 2")
    assert len({*hashes, hash_source()}) == 4


@pytest.mark.parametrize("dependency", ["av", "source"])
def test_key_covers_decoder_version_and_project_source(monkeypatch, dependency):
    before = cache_keys.hash_component(Mfcc()), cache_keys.describe_environment([])
    get_version = cache_keys._get_version
    if dependency == "av":
        monkeypatch.setattr(cache_keys, "_get_version", lambda name: "0" if name == "av" else get_version(name))
    else:
        monkeypatch.setattr(cache_keys, "hash_project_source", lambda: "edited")
    assert cache_keys.hash_component(Mfcc()) != before[0]
    assert cache_keys.describe_environment([]) != before[1]


def test_cached_run_imports_no_heavy_library(corpus_manifest):
    run_bench(corpus_manifest)
    script = f"""
import sys
from bench.cli import main
assert main(["run", "--corpus", {str(corpus_manifest)!r}, "--features", "mfcc"]) == 0
assert not {{"sklearn", "joblib", "parselmouth", "soundfile", "torch", "opensmile", "matplotlib"}} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr.startswith("Saved")
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
