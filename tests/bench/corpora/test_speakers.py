"""Missing speakers, ids that may denote one person, and ids that several corpora share."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from support import DATA_DIRECTORY, read_corpus, run_bench, write_csv, write_tree

from bench import api
from bench.corpora.loader import load_corpus
from bench.corpora.speaker_ids import audit_speaker_ids
from bench.experiment.options import make_experiment
from bench.labels.labelling import label_corpus, require_speakers
from bench.storage.cache import Cache
from benchcore.errors import InputError

EMODB_IDS = ["03", "08", "09", "10", "11", "12", "13", "14", "15", "16"]


def write_speakers(directory, speakers, name="manifest.csv", file_pattern="{index}.wav", **columns):
    """Write a manifest with an angry and a sad clip for each of `speakers`."""
    rows = pd.DataFrame({"speaker": speakers} | columns).merge(pd.Series(["angry", "sad"], name="emotion"), "cross")
    rows["file"] = [
        file_pattern.format(index=index, speaker=speaker, letter="ab"[index % 2])
        for index, speaker in enumerate(rows["speaker"])
    ]
    return write_csv(rows, write_tree(directory, rows["file"].tolist()), name)


def label_speakers(corpus, **options):
    experiment = make_experiment(corpus=corpus, **options)
    labelled = label_corpus(load_corpus(experiment, Cache()), experiment)
    require_speakers(labelled, "corpus", allow_overlap=False)
    return labelled


def get_speakers(corpus, **options):
    return sorted(set(label_speakers(corpus, **options).table["speaker"]))


def test_missing_and_plural_speakers_are_skipped_and_counted(tmp_path):
    values = ["NA", "<NA>", "NaN", "nan", "None", "NULL", "\\N", "#N/A", "#REF!", ".", "-", "???", "-99", "Unknown"]
    values += ["#N/A N/A", ".a", "(blank)", "[]", "unknown_speaker", "both"]
    values += ["['01', '02']", "['A', 'B']", "[A, B]", 'c("A", "B")', "01;02", "01, 02", "01/02", "01+02", "A and B"]
    labelled = label_speakers(write_speakers(tmp_path, ["01", "02", "['02']", *values]))
    assert labelled.table["speaker"].value_counts().to_dict() == {"01": 2, "02": 4}
    assert len(labelled.skipped) == 2 * len(values)


def test_nan_in_dataframe_is_missing_speaker(clip_table):
    clip_table["speaker"] = clip_table["speaker"].str[1:].astype(float).replace(4, np.nan)
    assert len(api.run(clip_table, features="mfcc", clf="ridge", jobs=1).predictions) == 48


@pytest.mark.parametrize(
    ("value", "other_ids"),
    [("NA", ["JK", "DC"]), ("na", ["jk", "dc"]), ("Nan", ["Ann", "Bo"]), ("999", ["1", "2", "3"])],
)
def test_speaker_that_may_be_missing_is_refused_until_kept(tmp_path, value, other_ids):
    manifest = write_speakers(tmp_path, [value, *other_ids])
    with pytest.raises(InputError, match=f"row 2 .* row 3 .*--keep speaker={value}"):
        get_speakers(manifest)
    assert get_speakers(manifest, keep=f"speaker={value}") == sorted([value, *other_ids])


@pytest.mark.parametrize(
    "speakers",
    [
        ["s01", "s02", "s10", "s11", "voice1", "voice2"],
        ["0", "1", "10", "100", "99"],
        ["1_11", "11_1", "1.1", "1.10", "A1_B2", "B2_A1"],
        ["Smith, John", "Smith, Jane", "John", "Nat", "Anna Smith", "Anna"],
        ["JK", "KJ", "JE", "F01", "M01", "spka", "spkb", "spkc"],
        ["speaker_A", "speaker_B", "male1", "female1", "Ses01F", "Ses01M"],
        ["('lab', 1)", "('lab', 2)", "('lab', 10)", "('home', 1)"],
        ["('lab', 'P01')", "('lab', 'P02')", "('home', 'P01')"],
        ["F1", "M1", "F2", "M2", "03_mother", "03_child"],
        ["site1/03", "site2/03", "王伟", "王芳", "राम", "रमा"],
    ],
)
def test_distinct_ids_give_no_error_or_finding(tmp_path, speakers):
    table = label_speakers(write_speakers(tmp_path, speakers)).table
    assert set(table["speaker"]) == set(speakers)
    assert audit_speaker_ids(table) == []


@pytest.mark.parametrize(
    "pair",
    [
        ("03", "3.0"),
        ("S01", "s_1"),
        ("José", "Jose"),
        ("Müller", "Mueller"),
        ("Anna Berg", "Berg, Anna"),
        ("100000", "1e+05"),
        ("03", '="03"'),
        ("P01", "b'P01'"),
        ("Müller", "MÃ¼ller"),
        ("P01", "P01?"),
    ],
)
def test_similar_ids_are_refused_until_resolved(tmp_path, pair):
    manifest = write_speakers(tmp_path, [*pair, "x7"])
    with pytest.raises(InputError, match=r"row 2 .* row 4 .*--similar-ids same"):
        get_speakers(manifest)
    assert len(get_speakers(manifest, similar_ids="same")) == 2
    assert get_speakers(manifest, similar_ids="different") == sorted([*pair, "x7"])


def test_ids_declared_different_have_separate_folds_and_selection(clip_table, tmp_path):
    manifest = write_csv(clip_table.replace({"speaker": {"s0": "03", "s1": "3"}}), tmp_path)
    assert len(run_bench(manifest, clf="ridge", similar_ids="different").record.folds) == 5
    assert get_speakers(manifest, where="speaker=3") == ["3"]


def test_info_describes_corpus_with_similar_ids(run_cli, clip_table, tmp_path):
    manifest = write_csv(clip_table.replace({"speaker": {"s0": "03", "s1": "3"}}), tmp_path)
    status, output, _ = run_cli("info", "--corpus", manifest, "--jobs", 1)
    assert (status, "--similar-ids" in output) == (0, True)


def test_misspelt_name_and_conflicting_sex_are_findings():
    clips = pd.DataFrame({"speaker": ["Katrin", "Kathrin", "Bo", "Bo"], "sex": ["female"] * 3 + ["male"]})
    misspelling, conflict = audit_speaker_ids(clips)
    assert "Kathrin and Katrin" in misspelling
    assert "more than one sex: Bo." in conflict


def test_missing_sex_is_not_reported_as_conflict(tmp_path):
    manifest = write_speakers(tmp_path, ["a", "a", "a", "b"], sex=["F", "NA", "female", "m"])
    assert audit_speaker_ids(read_corpus(manifest).table) == []


@pytest.mark.parametrize("id_count", [60, 50])
def test_clip_ids_as_speakers_are_not_speaker_independent(clip_table, tmp_path, id_count):
    manifest = write_csv(clip_table.assign(speaker=[f"u{index % id_count}" for index in range(60)]), tmp_path)
    options = {"clf": "ridge", "protocol": "kfold:2"}
    assert run_bench(manifest, **options).record.speaker_dependent
    assert not run_bench(manifest, similar_ids="different", **options).record.speaker_dependent


@pytest.mark.parametrize(
    ("second_ids", "person_count"), [(["1", "2", "3"], 3), (["3", "4", "5"], 5), (["P01", "P02", "P03"], 3)]
)
def test_shared_ids_are_refused_until_resolved(tmp_path, second_ids, person_count):
    corpora = [write_speakers(tmp_path / "day1", ["1", "2", "3"]), write_speakers(tmp_path / "day2", second_ids)]
    with pytest.raises(InputError, match=r"day1 and day2 share .* --shared-ids same"):
        get_speakers(corpora)
    assert len(get_speakers(corpora, shared_ids="same")) == person_count
    assert len(get_speakers(corpora, shared_ids="different")) == 6


def test_manifests_in_one_directory_share_speakers(tmp_path):
    corpora = [write_speakers(tmp_path, ["1", "2"], f"{day}.csv", day + "{index}.wav") for day in ("mon", "tue")]
    assert len(get_speakers(corpora)) == 2
    assert len(get_speakers(corpora, shared_ids="different")) == 4


def test_conflicting_sexes_show_that_ids_match_by_chance(tmp_path):
    first = write_speakers(tmp_path / "first", [*"1234"], sex=[*"ffmm"])
    assert len(get_speakers([first, write_speakers(tmp_path / "other", [*"1234"], sex=[*"fmfm"])])) == 8
    with pytest.raises(InputError, match="--shared-ids"):
        get_speakers([first, write_speakers(tmp_path / "typo", [*"1234"], sex=[*"ffmf"])])


def test_published_corpus_shares_speakers_only_with_copy(tmp_path):
    emodb = write_speakers(tmp_path / "emodb", EMODB_IDS, file_pattern="{speaker}a01W{letter}.wav")
    cafe = write_speakers(tmp_path / "cafe", EMODB_IDS[:6], file_pattern="{letter}/{speaker}-C-1-1.wav")
    assert len(get_speakers([emodb, cafe])) == 16
    assert (
        len(
            get_speakers([emodb, write_speakers(tmp_path / "unpublished", [f"{number:02}" for number in range(1, 11)])])
        )
        == 20
    )
    for ids in (EMODB_IDS[:3], [*EMODB_IDS, "17"]):
        with pytest.raises(InputError, match="--shared-ids"):
            get_speakers([emodb, write_speakers(tmp_path / "renamed", ids)])


@pytest.mark.corpus
def test_real_corpora_need_no_option():
    counts = {"emodb4": 10, "ravdess": 24, "emotale": 18, "nemo": 9, "urdu": 29}
    for names in combinations(counts, 2):
        assert len(get_speakers([DATA_DIRECTORY / name for name in names])) == sum(counts[name] for name in names)


@pytest.mark.parametrize("single_speakers", [["A", "B"], ["('A',)", "('B',)"]])
def test_tuple_of_speakers_who_occur_alone_is_no_speaker(tmp_path, single_speakers):
    assert get_speakers(write_speakers(tmp_path, [*single_speakers, "('A', 'B')"])) == ["A", "B"]


def test_spanish_sex_codes_are_no_evidence_against_shared_ids(tmp_path):
    first = write_speakers(tmp_path / "day1", [*"1234"], sex=[*"ffmm"])
    second = write_speakers(tmp_path / "day2", [*"1234"], sex=[*"MMHH"])
    assert set(read_corpus(second).table["sex"]) == {"H", "M"}
    with pytest.raises(InputError, match="--shared-ids"):
        get_speakers([first, second])


@pytest.mark.parametrize("pair", [("1", "P01"), ("01", "Actor_01"), ("01", "X01"), ("03_post", "03_pre")])
def test_ids_that_differ_by_prefix_or_session_are_reported(pair):
    (finding,) = audit_speaker_ids(pd.DataFrame({"speaker": [*pair, "x7"], "sex": "female"}))
    assert " and ".join(pair) in finding


def test_prefixed_ids_with_conflicting_sex_are_not_reported():
    clips = pd.DataFrame({"speaker": ["1", "2", "C1", "C2"], "sex": ["female"] * 3 + ["male"]})
    assert audit_speaker_ids(clips) == []


def test_few_prefixed_ids_in_second_corpus_are_other_people(tmp_path):
    corpora = [write_speakers(tmp_path / "first", [*"1234"]), write_speakers(tmp_path / "second", ["P1", "P2"])]
    assert len(get_speakers(corpora)) == 6
