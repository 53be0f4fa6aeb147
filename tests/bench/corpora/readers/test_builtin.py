"""The published corpora that are recognised by their file names."""

import numpy as np
import pytest
from support import DATA_DIRECTORY, read_corpus, run_bench, write_audio, write_tree

from bench.corpora.vocabulary import EMOTION_FORMS
from benchcore.errors import InputError

# For each corpus: files as (path, speaker, sex, emotion), and other files that must not count.
LAYOUTS = {
    "EmoDB": (
        [("wav/03a01Wa.wav", "03", "male", "angry"), ("wav/08b10Ac.wav", "08", "female", "fearful")],
        ["laryngo/03a01Wa.wav", "laryngo/09a01Fa.wav", "erkennung.txt"],
    ),
    "RAVDESS": (
        [
            ("Actor_12/03-01-06-01-02-01-12.wav", "12", "female", "fearful"),
            ("Actor_01/03-01-02-01-01-02-01.wav", "01", "male", "calm"),
        ],
        [
            "audio_speech_actors_01-24/Actor_12/03-01-06-01-02-01-12.wav",
            "Actor_12/03-02-01-01-01-01-12.wav",
            "Actor_12/01-01-06-01-02-01-12.mp4",
        ],
    ),
    "CREMA-D": (
        [
            ("AudioWAV/1002_DFA_ANG_XX.wav", "1002", "female", "angry"),
            ("AudioWAV/1040_ITH_SAD_X.wav", "1040", "male", "sad"),
        ],
        ["AudioMP3/1002_DFA_ANG_XX.mp3", "AudioMP3/1040_ITH_SAD_XX.mp3", "SentenceFilenames.csv"],
    ),
    "TESS": (
        [
            ("OAF_neutral/OA_bite_neutral.wav", "OAF", "female", "neutral"),
            ("YAF_pleasant_surprised/YAF_back_ps.wav", "YAF", "female", "surprised"),
        ],
        ["tess data/TESS data/OAF_neutral/OA_bite_neutral.wav"],
    ),
    "SAVEE": (
        [
            ("AudioData/DC/sa01.wav", "DC", "male", "sad"),
            ("AudioData/JE/sa01.wav", "JE", "male", "sad"),
            ("ALL/KL_su12.wav", "KL", "male", "surprised"),
        ],
        ["AudioData/Info.txt", "flat/ALL/copy/DC_sa01.wav"],
    ),
    "ESD": (
        [
            ("0011/Angry/train/0011_000401.wav", "0011", "male", "angry"),
            ("0003/Surprise/0003_001401.wav", "0003", "female", "surprised"),
        ],
        ["0011/0011.txt"],
    ),
    "ShEMO": ([("female/F01W05.wav", "F01", "female", "surprised"), ("male/M01A05.wav", "M01", "male", "angry")], []),
    "URDU": (
        [("Angry/SM1_F10_A010.wav", "SM1", "male", "angry"), ("Sad/SF10_F1_S01.wav", "SF10", "female", "sad")],
        [],
    ),
    "CaFE": (
        [
            ("ColŠre/Fort/12-C-2-5.aiff", "12", "female", "angry"),
            ("Surprise/Faible/07-S-1-1.wav", "07", "male", "surprised"),
        ],
        [],
    ),
    "JL corpus": (
        [
            ("Raw/JL(wav+txt)/female1_angry_10a_1.wav", "female1", "female", "angry"),
            ("Raw/JL(wav+txt)/male2_anxious_1b_2.wav", "male2", "male", "anxious"),
        ],
        ["jl(wav+txt)/female1_angry_10a_1.wav", "Raw/JL(wav+txt)/female1_angry_10a_1.txt"],
    ),
    "EMOVO": ([("f2/gio-f2-b2.wav", "f2", "female", "happy"), ("m1/pau-m1-n5.wav", "m1", "male", "fearful")], []),
    "SUBESCO": (
        [
            ("F_01_OISHI_S_2_SURPRISE_3].wav", "F_01", "female", "surprised"),
            ("M_01_IMRAN_S_10_DISGUST_5.wav", "M_01", "male", "disgusted"),
        ],
        [],
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_downloaded_layout_is_recognised(tmp_path, name):
    clips, ignored_files = LAYOUTS[name]
    directory, _, file = clips[0][0].rpartition("/")
    metadata_files = [f"__MACOSX/{clips[0][0]}", f"{directory or '.'}/._{file}", ".DS_Store"]
    write_tree(tmp_path / "download" / "wrapper", [clip[0] for clip in clips] + ignored_files + metadata_files)
    corpus = read_corpus(tmp_path / "download")
    assert (corpus.name, corpus.skipped) == (name, [])
    actual_rows = corpus.table[["file", "speaker", "sex", "emotion"]].to_numpy().tolist()
    assert sorted(actual_rows) == sorted([f"wrapper/{file}", *labels] for file, *labels in clips)
    assert set(corpus.table["emotion"]) <= EMOTION_FORMS.keys()
    assert corpus.table["id"].is_unique


def test_crema_d_sexes_match_published_demographics(tmp_path):
    table = read_corpus(write_tree(tmp_path, [f"{actor}_DFA_ANG_XX.wav" for actor in range(1001, 1092)])).table
    female_ids = "02 03 04 06 07 08 09 10 12 13 18 20 21 24 25 28 29 30 37 "
    female_ids += "43 46 47 49 52 53 54 55 56 58 60 61 63 72 73 74 75 76 78 79 82 84 89 91"
    assert " ".join(sorted(table.query("sex == 'female'")["speaker"].str[2:])) == female_ids


def test_where_selects_ravdess_song(tmp_path):
    write_tree(tmp_path, ["03-01-06-01-02-01-12.wav", "03-02-01-01-01-01-12.wav"])
    assert read_corpus(tmp_path, where="channel=song").table["emotion"].tolist() == ["neutral"]
    assert len(read_corpus(tmp_path, where="channel=song/speech").table) == 2
    with pytest.raises(InputError, match="Did you mean 'song'"):
        read_corpus(tmp_path, where="channel=sung")


def test_run_reads_mixed_formats_and_skips_unusable_files(tmp_path):
    for actor, rate in ((1001, 24414), (1002, 96000), (1003, 44100)):
        for emotion in ("ANG", "SAD"):
            write_audio(tmp_path / f"{actor}_DFA_{emotion}_XX.wav", rate=rate)
    write_audio(tmp_path / "1001_IEO_ANG_HI.wav", np.random.default_rng(0).normal(0, 0.1, (8000, 2)))
    write_audio(tmp_path / "1076_MTI_SAD_XX.wav", np.zeros(8000))
    write_tree(tmp_path, {"1002_IEO_ANG_HI.wav": "version https://git-lfs.github.com/spec/v1", "notes.wav": ""})
    results = run_bench(tmp_path)
    assert len(results.predictions) == 7
    assert [entry.cause[:9] for entry in results.record.skipped] == ["its name ", "a Git LFS", "silent"]


@pytest.mark.corpus
@pytest.mark.parametrize("name", ["emodb4", "ravdess"])
def test_real_file_names_match_manifest(name):
    from_file_names = read_corpus(DATA_DIRECTORY / name, reader=name.rstrip("4"))
    from_manifest = read_corpus(DATA_DIRECTORY / name)
    columns = ["file", "speaker", "sex", "emotion"]
    assert sorted(from_file_names.table[columns].to_numpy().tolist()) == sorted(
        from_manifest.table[columns].to_numpy().tolist()
    )


def test_reader_option_leaves_sex_of_unknown_speakers_empty(tmp_path):
    table = read_corpus(write_tree(tmp_path, ["21a01Wa.wav", "22a01Ta.wav"]), reader="emodb").table
    assert table[["speaker", "sex"]].to_numpy().tolist() == [["21", ""], ["22", ""]]
