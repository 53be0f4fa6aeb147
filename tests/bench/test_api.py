import importlib
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import get_predictions, run_bench

import bench as api
from bench.arguments import Options
from bench.experiment.schema import DIGEST_OPTIONS, OPTIONS
from bench.storage.cache import Cache
from featuresets import Featureset
from featuresets.acoustic.cepstral import Rmfcc


def test_api_accepts_every_command_option():
    assert Options.__annotations__.keys() == OPTIONS.keys() - {
        "corpus",
        "model",
        "per_corpus",
        "dry_run",
        *DIGEST_OPTIONS,
    }


def test_dataframe_matches_manifest_and_writes_no_files(clip_table, corpus_manifest):
    results = api.run(clip_table.astype({"arousal": float, "emotion": "category"}), features=["mfcc"], jobs=1)
    assert get_predictions(results) == get_predictions(run_bench(corpus_manifest))
    assert results._repr_markdown_().startswith("# table: leave one speaker out")
    assert not Path("results").exists()


def test_saved_dataframe_run_repeats_without_cache(clip_table):
    results = api.run(clip_table, features="mfcc", jobs=1, out="out", cache="c")
    shutil.rmtree(Cache("c").root)
    assert get_predictions(api.run(file="out/experiment.toml", jobs=1)) == get_predictions(results)


def test_instances_are_accepted_and_changed_class_invalidates_cache(corpus_manifest):
    def define_moment_class(power):
        class Moment(Featureset):
            scale: int = 1

            def extract(self, waveform):
                return np.array([np.mean(waveform**power) * self.scale])

        return Moment

    results = api.run(corpus_manifest, features=[Rmfcc(order=8), define_moment_class(2)(scale=3)], clf="ridge", jobs=2)
    assert results.scores["features"].tolist() == ["rmfcc:order=8", "moment:scale=3"]
    second_moment, fourth_moment = (
        api.extract(corpus_manifest, features=define_moment_class(power)(), jobs=1)["moment_0"] for power in (2, 4)
    )
    assert (fourth_moment < second_moment).all()


def test_misspelled_keyword_is_refused(corpus_manifest):
    with pytest.raises(api.InputError, match="Did you mean 'normalize'"):
        api.run(corpus_manifest, normalise="speaker")


def test_info_returns_clip_and_skipped_tables(clip_table):
    clip_table.loc[0, "file"] = "missing.wav"
    description = api.info(clip_table, jobs=1)
    assert (len(description.clips), description.skipped.to_numpy().tolist()) == (59, [["missing.wav", "no such file"]])


@pytest.mark.parametrize(
    "call_api",
    [
        lambda: api.extract(normalize="speaker"),
        lambda: api.extract(audio="a.wav", where="sex=female"),
        lambda: api.train(protocol="kfold:2"),
        lambda: api.info(features="mfcc"),
    ],
)
def test_inapplicable_option_is_refused(call_api):
    with pytest.raises(api.InputError, match="does not apply"):
        call_api()


def test_reloaded_module_invalidates_cache(corpus_manifest, tmp_path, monkeypatch):
    source = "from featuresets import Featureset\nclass Fixed(Featureset):\n    def extract(self, _): return [{}]\n"
    monkeypatch.syspath_prepend(tmp_path)
    for value in (1, 222):
        Path("edited.py").write_text(source.format(value))
        importlib.invalidate_caches()
        module = importlib.reload(importlib.import_module("edited"))
        assert set(api.extract(corpus_manifest, features=module.Fixed(), jobs=2)["fixed_0"]) == {value}
