import numpy as np
import pytest
import soundfile
import soxr
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import bench as api
from featuresets.acoustic.cepstral import Rmfcc


def test_transformer_accepts_paths_and_arrays(clip_table):
    waveforms = [soundfile.read(file, dtype="int16")[0] for file in clip_table["file"]]
    pipeline = make_pipeline(api.Features("mfcc+voice", jobs=1), StandardScaler(), SVC())
    split = next(LeaveOneGroupOut().split(waveforms, groups=clip_table["speaker"]))
    by_path = cross_val_score(pipeline, clip_table["file"], clip_table["loud"], cv=[split])
    by_array = cross_val_score(pipeline, waveforms, clip_table["loud"], cv=[split])
    assert by_path == by_array > 0.6
    transformer = api.Features(Rmfcc(), jobs=1).set_output(transform="pandas")
    feature_table = transformer.fit_transform([clip_table["file"][1], clip_table["file"][0], clip_table["file"][1]])
    assert feature_table.columns[0] == "rmfcc_energy_mean"
    assert (
        feature_table.to_numpy().tolist()
        == transformer.transform([waveforms[1], waveforms[0], waveforms[1]]).to_numpy().tolist()
    )
    upsampled_features = api.Features(Rmfcc(), rate=48000).transform([soxr.resample(waveforms[1], 16000, 48000)])
    assert np.corrcoef(upsampled_features[0], feature_table.iloc[0])[0, 1] > 0.99


def test_transformer_refuses_unusable_clip():
    for clips, message in ((["missing.wav"], "no such file"), ([np.zeros((2, 16000))], "too short")):
        with pytest.raises(api.InputError, match=message):
            api.Features("mfcc").transform(clips)
