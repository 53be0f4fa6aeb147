"""Labels from several raters: their consensus, their agreement, and their score."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import recall_score
from support import list_rows, read_corpus, run_bench, write_csv, write_tree

from bench.corpora.raters.agreement import compute_alpha
from bench.corpora.raters.consensus import compute_peer_labels
from bench.results_io.reading import read_results
from benchcore.errors import InputError

WIDE_SHEET = """file,speaker,rater1,rater2,rater3,valence_rater1,valence_rater2
a.wav,1,sad,Sadness,sad,1,2
b.wav,1,sad,angry,angry,4,NA
c.wav,2,sad,angry,,3,3
d.wav,2,NA,NA,happy,,
"""
LONG_SHEET = """id,file,speaker,annotator,label,valence,gender
1,a.wav,1,x,sad,1,f
2,b.wav,1,x,sad,4,f
3,./a.wav,NA,y,Sadness,2,m
4,b.wav,1,y,happy,NA,m
5,b.wav,1,y,angry,NA,m
6,b.wav,1,z,angry,,m
7,c.wav,2,x,sad,3,f
8,c.wav,2,y,angry,3,m
9,d.wav,2,x,NA,,f
10,d.wav,2,z,happy,,m
"""


def read_sheet_text(directory, text, **options):
    return read_corpus(write_tree(directory, {"manifest.csv": text}), **options)


def find_majority(votes):
    counts = Counter(votes).most_common(2)
    return counts[0][0] if counts and (len(counts) == 1 or counts[0][1] > counts[1][1]) else ""


@pytest.mark.parametrize("text", [WIDE_SHEET, LONG_SHEET], ids=["wide", "long"])
def test_both_layouts_give_majority_and_mean(tmp_path, text):
    corpus = read_sheet_text(tmp_path, text)
    assert list_rows(corpus, "id", "speaker", "emotion", "valence") == [
        ["a.wav", "1", "sad", "1.5"],
        ["b.wav", "1", "angry", "4.0"],
        ["c.wav", "2", "", "3.0"],
        ["d.wav", "2", "happy", ""],
    ]
    assert "1 of 4 rated clips for a tie" in corpus.notes[-1]
    assert "sex" not in corpus.table
    assert list_rows(read_sheet_text(tmp_path, text, min_agreement=0.67), "emotion")[1] == ["angry"]
    assert "and 1 for an agreement below 0.7" in read_sheet_text(tmp_path, text, min_agreement=0.7).notes[-1]
    assert list_rows(read_sheet_text(tmp_path, text, target="valence"), "id", "valence")[0] == ["a.wav", ""]


def test_options_select_raters_and_keep_values(tmp_path):
    corpus = read_sheet_text(tmp_path, WIDE_SHEET, raters="mood=rater2,rater3,v=valence_*", target="mood")
    assert list(corpus.table["mood"]) == ["sad", "angry", "angry", "happy"]
    assert read_sheet_text(tmp_path, WIDE_SHEET, keep="emotion=NA").table["emotion"].iloc[-1] == "NA"
    assert list(read_sheet_text(tmp_path, LONG_SHEET, where="rater=y").table["emotion"]) == [
        "sadness",
        "angry",
        "angry",
    ]


def test_existing_label_or_single_rater_is_unchanged(tmp_path):
    assert read_sheet_text(tmp_path, "file,emotion,rater1,rater2\na.wav,calm,sad,sad").table["emotion"].item() == "calm"
    assert read_sheet_text(tmp_path, "file,rater,emotion\na.wav,x,sad").table["rater"].item() == "x"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LONG_SHEET.replace("8,c.wav,2", "8,c.wav,3"), {}, r"row 8 \(c.wav\); row 9 .* speakers '2' and '3'"),
        (LONG_SHEET, {"raters": "label,valence"}, "has a row for each"),
        (WIDE_SHEET, {"raters": "rater1"}, "at least two"),
        (WIDE_SHEET, {"raters": "rater1,ratr2"}, "Did you mean 'rater2'"),
        (WIDE_SHEET, {"min_agreement": 0.5, "task": "regression"}, "--task regression averages"),
        (WIDE_SHEET, {"min_agreement": 67}, "--min-agreement 67 is not valid"),
        ("file,emotion\na.wav,sad", {"min_agreement": 0.5}, "needs several raters"),
        (WIDE_SHEET.replace("4,NA", "4,high"), {"target": "valence", "task": "regression"}, "b.wav by valence_rater2"),
        (WIDE_SHEET.replace("4,NA", "4,-99"), {"target": "valence", "task": "regression"}, "rater2 is -99"),
    ],
    ids=range(9),
)
def test_invalid_ratings_or_options_are_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        run_bench(write_tree(tmp_path, {"manifest.csv": text}), **options)


def test_alpha_matches_published_example():
    """The four observers and twelve units of Krippendorff's worked example."""
    rows = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    ratings = [(unit, value) for row in rows for unit, value in enumerate(row) if value != "."]
    clips, values = (pd.Series(column) for column in zip(*ratings, strict=True))
    assert compute_alpha(values, clips, is_interval=False) == pytest.approx(0.743, abs=5e-4)
    assert compute_alpha(values, clips, is_interval=True) == pytest.approx(0.849, abs=5e-4)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.sampled_from("xyz"), st.sampled_from("abc")), min_size=1, max_size=14))
def test_peer_labels_match_definition(ratings):
    clips, values = (pd.Series(column) for column in zip(*ratings, strict=True))
    peers = [values[(clips == clip) & (clips.index != index)] for index, clip in clips.items()]
    assert list(compute_peer_labels(values, clips, 0)) == list(map(find_majority, peers))


def test_rater_score_includes_tied_clips_and_is_stored(clip_table, tmp_path):
    rng, classes = np.random.default_rng(0), sorted(set(clip_table["emotion"]))
    names = ["rater1", "rater2", "rater3", "rater4"]
    sheet = clip_table[["file", "speaker"]].copy()
    for name in names:
        sheet[name] = clip_table["emotion"].mask(
            rng.random(len(sheet)) < 0.5, rng.choice([*classes, "other"], len(sheet))
        )
    results = run_bench(write_csv(sheet, tmp_path), clf="ridge", classes=classes)
    votes = sheet[names].to_numpy().tolist()
    pairs = [(find_majority(row[:index] + row[index + 1 :]), row[index]) for row in votes for index in range(4)]
    y_true, y_pred = zip(*(pair for pair in pairs if pair[0] in classes), strict=True)
    assert results.record.unlabelled == sum(find_majority(row) not in classes for row in votes) > 0
    assert list(results.rater_scores["rater"]) == ["", *names]
    assert results.rater_scores["score"][0] == pytest.approx(
        recall_score(y_true, y_pred, labels=classes, average="macro")
    )
    assert "column rater" not in str(results.record.audit)
    for text in ("A rater against the others", "Krippendorff's alpha", "clips with a tie were unlabelled"):
        assert text in repr(results)
    directory = results.save(tmp_path / "out")
    assert (directory / "rater_scores.csv").is_file()
    pd.testing.assert_frame_equal(read_results(directory).rater_scores, results.rater_scores)


def test_rater_score_of_ratings_is_ccc_with_the_mean_of_the_others(clip_table, tmp_path):
    ratings = clip_table["valence"].to_numpy(float)[:, None] + np.random.default_rng(0).normal(0, 0.3, (60, 3))
    sheet = pd.concat(
        clip_table[["file", "speaker"]].assign(rater=index, valence=ratings[:, index]) for index in range(3)
    )
    results = run_bench(write_csv(sheet, tmp_path), clf="ridge", target="valence", task="regression")
    own, peers = ratings.ravel(), ((ratings.sum(axis=1, keepdims=True) - ratings) / 2).ravel()
    expected = 2 * np.cov(own, peers, ddof=0)[0, 1] / (own.var() + peers.var() + (own.mean() - peers.mean()) ** 2)
    assert results.rater_scores["score"][0] == pytest.approx(expected)
    assert sorted(results.predictions["truth"]) == pytest.approx(sorted(ratings.mean(axis=1)), abs=1e-6)
