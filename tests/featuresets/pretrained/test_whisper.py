import json
import shutil
import zipfile

import numpy as np
import pytest
from support import PLAIN_TRAINING, SAMPLE_RATE, get_predictions, run_bench

import bench
from bench.corpora.synthesis import EMOTIONS, synthesize_speech
from benchcore.context import Context
from benchcore.errors import InputError
from featuresets.catalog import parse_features

torch = pytest.importorskip("torch", reason="PyTorch is not installed")
transformers = pytest.importorskip("transformers", reason="transformers is not installed")

from featuresets.pretrained import loading, whisper  # noqa: E402
from featuresets.pretrained.encoding import compute_layer_states  # noqa: E402

SPEECH = synthesize_speech(0, "angry", 0)[:SAMPLE_RATE]


def parse_featureset(spec):
    return parse_features(spec)[0].featureset


def compute_last_layer(spec, waveforms, **context):
    settings = parse_featureset(spec).get_extractor("vector", Context(**context)).settings
    *_, last_layer = compute_layer_states(settings, waveforms)
    return [states.cpu().numpy() for states in last_layer]


def run_stock_encoder(directory, waveform):
    mel = transformers.WhisperFeatureExtractor()(waveform, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    with torch.no_grad():
        states = transformers.WhisperModel.from_pretrained(directory).encoder(mel.input_features).last_hidden_state
    return states[0, : -(-len(waveform) // 320)].numpy()


def test_cached_padding_equals_stock_for_reference_clip(checkpoint_directories):
    directory, waveform = checkpoint_directories["whisper"], whisper._synthesize_reference_clip().numpy()
    expected = run_stock_encoder(directory, waveform)
    (cached,), (unpadded,) = (
        compute_last_layer(f"hf:model={directory}:padding={padding}", [waveform]) for padding in ("cached", "none")
    )
    assert cached == pytest.approx(expected, abs=2e-3)
    assert np.abs(unpadded - expected).max() > 0.05


@pytest.mark.parametrize("sample_count", [479_999, 480_000, 477_000])
def test_cached_padding_equals_stock_near_maximum_length(checkpoint_directories, sample_count):
    directory, waveform = checkpoint_directories["whisper"], np.resize(SPEECH, sample_count)
    (states,) = compute_last_layer(f"hf:model={directory}", [waveform])
    assert states == pytest.approx(run_stock_encoder(directory, waveform), abs=1e-4)


@pytest.mark.parametrize("padding", ["cached", "none"])
@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def test_batch_of_any_lengths_equals_single_clips(checkpoint_directories, padding, device):
    spec = f"hf:model={checkpoint_directories['whisper']}:padding={padding}"
    sample_counts = [1, 321, 8000, *np.random.default_rng(0).integers(1, 100_000, 3), 480_000]
    waveforms = [np.resize(SPEECH[4000:], count) for count in sample_counts]
    for waveform, states in zip(waveforms, compute_last_layer(spec, waveforms, device=device), strict=True):
        assert states == pytest.approx(compute_last_layer(spec, [waveform])[0], abs=2e-3)


def test_whisper_tiny_is_close_to_stock_by_default():
    try:
        directory = parse_featureset("whisper-tiny").checkpoint.directory
    except InputError as error:
        pytest.skip(f"the model hub is unreachable: {error}")
    waveforms = [synthesize_speech(index, emotion, 0) for index, emotion in enumerate(list(EMOTIONS)[:3])]

    def pool_and_center(clip_states):
        vectors = np.stack([states.mean(0) for states in clip_states])
        return (vectors - vectors.mean(0)).ravel()

    stock = pool_and_center([run_stock_encoder(directory, waveform) for waveform in waveforms])
    cached = pool_and_center(compute_last_layer("whisper-tiny", waveforms))
    unpadded = pool_and_center(compute_last_layer("whisper-tiny:padding=none", waveforms))
    quantized = pool_and_center(compute_last_layer("whisper-tiny", waveforms, precision="int8"))
    assert np.corrcoef(cached, stock)[0, 1] > max(0.95, np.corrcoef(unpadded, stock)[0, 1])
    assert np.corrcoef(cached, quantized)[0, 1] > 0.98


@pytest.mark.parametrize("class_name", ["WhisperForConditionalGeneration", "WhisperForAudioClassification"])
def test_encoder_loads_from_shards_of_any_head(checkpoint_directories, tmp_path, class_name):
    original = checkpoint_directories["whisper"]
    model = getattr(transformers, class_name).from_pretrained(original)
    model.save_pretrained(tmp_path / "copy", max_shard_size="20KB")
    expected, actual = (compute_last_layer(f"hf:model={path}", [SPEECH])[0] for path in (original, tmp_path / "copy"))
    assert np.array_equal(actual, expected)


def test_pickled_weights_load_and_missing_weights_are_refused(checkpoint_directories, tmp_path):
    original = checkpoint_directories["whisper"]
    directory = shutil.copytree(original, tmp_path / "copy", ignore=shutil.ignore_patterns("*.safetensors"))
    state = transformers.WhisperModel.from_pretrained(original).state_dict()
    torch.save(state, directory / "pytorch_model.bin")
    expected, actual = (compute_last_layer(f"hf:model={path}", [SPEECH])[0] for path in (original, directory))
    assert np.array_equal(actual, expected)
    del state["encoder.layers.2.fc1.weight"]
    torch.save(state, directory / "pytorch_model.bin")
    with pytest.raises(InputError, match=r"lacks weights, such as layers\.2\.fc1\.weight"):
        compute_last_layer(f"hf:model={directory}", [SPEECH])


def test_cached_padding_is_refused_for_other_architectures(checkpoint_directories, corpus_manifest):
    with pytest.raises(InputError, match="padding=cached applies to Whisper"):
        run_bench(corpus_manifest, features=f"hf:model={checkpoint_directories['hubert']}:padding=cached")


def test_padding_and_quantized_weights_are_computed_once(checkpoint_directories, clip_table, monkeypatch):
    options = {"features": f"hf:model={checkpoint_directories['whisper']}", "precision": "int8", "cache": "cache"}
    loading._load_network.cache_clear()
    loading._load_padding_states.cache_clear()
    bench.extract(audio=clip_table["file"][0], **options)
    expected = bench.extract(audio=clip_table["file"][1], **options | {"cache": "other"})
    loading._load_network.cache_clear()
    loading._load_padding_states.cache_clear()
    monkeypatch.setattr(whisper.WhisperNetwork, "compute_padding_states", lambda self: None)
    monkeypatch.setattr("featuresets.pretrained.quantization._quantize_weights", lambda *arguments: None)
    assert bench.extract(audio=clip_table["file"][1], **options).equals(expected)


def test_format_2_experiment_and_model_attend_to_no_padding(checkpoint_directories, corpus_manifest, tmp_path):
    spec = f"hf:model={checkpoint_directories['whisper']}"
    unpadded = {"features": f"{spec}:padding=none", "clf": "ridge", "tuning": "best"}
    lines = ["format = 2", f"corpus = '{corpus_manifest}'", f"features = ['{spec}']", f"baseline = '{spec}'"]
    (tmp_path / "old.toml").write_text("\n".join([*lines, "clf = 'ridge'"]))
    results = bench.run(file=tmp_path / "old.toml", jobs=1)
    assert results.baseline == (unpadded["features"], "ridge")
    assert get_predictions(results) == get_predictions(run_bench(corpus_manifest, **unpadded))

    model = bench.train(corpus_manifest, jobs=1, **PLAIN_TRAINING, **unpadded)
    model.save(tmp_path / "new.model")
    with zipfile.ZipFile(tmp_path / "new.model") as new, zipfile.ZipFile(tmp_path / "old.model", "w") as old:
        card = json.loads(new.read("card.json")) | {"format": 2}
        del card["parts"][0]["settings"]["padding"]
        for name in new.namelist():
            old.writestr(name, json.dumps(card) if name == "card.json" else new.read(name))
    clip = results.predictions["file"].iloc[0]
    assert bench.load_model(tmp_path / "old.model").predict(clip).equals(model.predict(clip))
