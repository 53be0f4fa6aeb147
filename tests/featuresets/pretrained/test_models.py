import json
import shutil

import numpy as np
import pytest
from support import SAMPLE_RATE, get_predictions, run_bench

from bench.corpora.synthesis import synthesize_speech
from benchcore.context import Context
from benchcore.errors import InputError
from featuresets import check_featureset
from featuresets.catalog import parse_features
from featuresets.pretrained.layers import LayerStatistics

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
transformers = pytest.importorskip("transformers", reason="transformers is not installed")

from featuresets.pretrained.encoding import compute_layer_states  # noqa: E402

SPEECH = synthesize_speech(0, "angry", 0)[:SAMPLE_RATE]


def parse_featureset(spec):
    return parse_features(spec)[0].featureset


def compute_mean_and_std(states):
    return np.concatenate([states.mean(0), states.std(0, correction=0)])


def run_reference_whisper(model, waveform):
    mel = transformers.WhisperFeatureExtractor()(
        waveform, sampling_rate=SAMPLE_RATE, return_tensors="pt"
    ).input_features
    with torch.no_grad():
        return transformers.WhisperModel.from_pretrained(model).encoder(mel, output_hidden_states=True)


def test_padded_whisper_matches_transformers_on_unpadded_frames(checkpoint_directories):
    reference = run_reference_whisper(checkpoint_directories["whisper"], SPEECH)
    second_layer = torch.nn.functional.layer_norm(reference.hidden_states[2][0, :50], (16,))
    expected = np.concatenate(
        [compute_mean_and_std(second_layer), compute_mean_and_std(reference.last_hidden_state[0, :50])]
    )
    assert parse_featureset(f"hf:model={checkpoint_directories['whisper']}:pad=30:layers=2/4").extract(
        SPEECH
    ) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["wav2vec2", "hubert", "wavlm"])
def test_wav2vec2_family_matches_transformers(checkpoint_directories, name):
    samples = transformers.Wav2Vec2FeatureExtractor()(
        SPEECH, sampling_rate=SAMPLE_RATE, return_tensors="pt"
    ).input_values
    with torch.no_grad():
        expected = compute_mean_and_std(
            transformers.AutoModel.from_pretrained(checkpoint_directories[name])(samples).last_hidden_state[0]
        )
    assert parse_featureset(f"hf:model={checkpoint_directories[name]}:layers=last").extract(SPEECH) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("name", ["whisper", "wav2vec2", "hubert", "wavlm"])
def test_architecture_passes_check_and_is_independent_of_batch(checkpoint_directories, name):
    model = parse_featureset(f"hf:model={checkpoint_directories[name]}")
    check_featureset(model)
    settings = model.get_extractor("vector", Context()).settings
    unbatched, batched = (
        np.stack([layer[-1] for layer in compute_layer_states(settings, waveforms)])
        for waveforms in ([SPEECH], [np.tile(SPEECH, 3), SPEECH])
    )
    assert batched == pytest.approx(unbatched, abs=1e-4)


def test_long_clip_is_pooled_over_all_frames(checkpoint_directories):
    model, waveform = (
        parse_featureset(f"hf:model={checkpoint_directories['whisper']}:layers=3"),
        np.resize(SPEECH, 45 * SAMPLE_RATE),
    )
    waveform[-10 * SAMPLE_RATE :] = np.random.default_rng(0).normal(0, 0.3, 10 * SAMPLE_RATE)
    frames = model.get_extractor("frames", Context()).extract(waveform)
    assert frames.shape == (45 * 50, 16)
    assert model.extract(waveform) == pytest.approx(np.concatenate([frames.mean(0), frames.std(0)]), abs=1e-4)


def test_layer_selection_reuses_cached_extraction(checkpoint_directories, corpus_manifest, monkeypatch):
    name = f"hf:model={checkpoint_directories['whisper']}"
    first_results = run_bench(corpus_manifest, features=name, clf="ridge", jobs=2)
    monkeypatch.setattr(LayerStatistics, "extract_batch", None)
    cached_results = run_bench(
        corpus_manifest, features=f"{name}:layers=1,{name}:layers=2-4,{name}:layers=tuned", clf="ridge"
    )
    by_cell = cached_results.predictions.groupby("features", sort=False)["predicted"].agg(list).tolist()
    assert by_cell[0] != by_cell[1] == first_results.predictions["predicted"].tolist()
    assert cached_results.record.cells[2].encoders["hf"]["s0"][0]["tuned"]
    assert len(cached_results.record.models["whisper"]) == 40


def test_predictions_are_independent_of_thread_count(checkpoint_directories, corpus_manifest):
    options = {"features": f"hf:model={checkpoint_directories['wav2vec2']}", "clf": "ridge", "protocol": "split"}
    assert get_predictions(run_bench(corpus_manifest, cache="a", **options)) == get_predictions(
        run_bench(corpus_manifest, cache="b", jobs=2, **options)
    )


def test_frames_are_valid_network_input(checkpoint_directories, corpus_manifest):
    results = run_bench(
        corpus_manifest,
        features=f"hf:model={checkpoint_directories['whisper']}",
        clf="attention:epochs=1:sizes=4",
        protocol="split",
    )
    assert len(get_predictions(results)) == 12


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("hf", "needs a checkpoint"),
        ("hf:model={}:layers=9", "has the layers 1-4"),
        ("hf:model={}:layers=top", "not valid"),
        ("hf:model=.", "no usable config.json"),
    ],
)
def test_invalid_checkpoint_or_layer_is_refused(checkpoint_directories, corpus_manifest, spec, message):
    with pytest.raises(InputError, match=message):
        run_bench(corpus_manifest, features=spec.format(checkpoint_directories["whisper"]))


def test_checkpoint_code_is_not_executed(checkpoint_directories, tmp_path):
    directory = shutil.copytree(checkpoint_directories["wav2vec2"], tmp_path / "copy")
    (directory / "custom.py").write_text("open('ran', 'w')")
    config = json.loads((directory / "config.json").read_text()) | {
        "auto_map": {"AutoModel": "custom.Model", "AutoConfig": "custom.Config"}
    }
    (directory / "config.json").write_text(json.dumps(config))
    assert parse_featureset(f"hf:model={directory}").extract(SPEECH).shape == (96,)
    assert not (tmp_path / "ran").exists()


def test_whisper_tiny_matches_transformers_in_both_precisions():
    try:
        directory = parse_featureset("whisper-tiny").checkpoint.directory
    except InputError as error:
        pytest.skip(f"the model hub is unreachable: {error}")
    model = parse_featureset("whisper-tiny:pad=30:layers=last")
    expected = compute_mean_and_std(run_reference_whisper(directory, SPEECH).last_hidden_state[0, :50])
    assert model.extract(SPEECH) == pytest.approx(expected, abs=1e-3)
    half_precision_values = model.get_extractor("vector", Context(precision="bfloat16")).extract(SPEECH)[
        model.get_selected_columns()
    ]
    assert np.corrcoef(half_precision_values, expected)[0, 1] > 0.999
