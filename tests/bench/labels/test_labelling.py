"""Missing labels, spellings of one class, and ratings off their scale."""

import pytest
from support import write_csv, write_tree

from bench.corpora.loader import load_corpus
from bench.experiment.options import make_experiment
from bench.labels.labelling import label_corpus
from bench.storage.cache import Cache
from benchcore.errors import InputError

EMOTIONS = ["angry", "happy", "neutral"]
RATINGS = ["1", "2", "3", "4", "5", "2.5"]


@pytest.fixture
def label_parser(tmp_path):
    """A function that labels a manifest with `values` in its `label` column, and raises the errors of a run."""

    def parse_labels(values, columns=None, **options):
        files = [f"{index}.wav" for index in range(len(values))]
        rows = {"file": files, "speaker": "s1", "label": values} | (columns or {})
        experiment = make_experiment(corpus=write_csv(rows, write_tree(tmp_path, files)), **options)
        labelled = label_corpus(load_corpus(experiment, Cache()), experiment)
        labelled.build_target(labelled.table)
        return labelled

    return parse_labels


def get_labels(labelled):
    return labelled.table[labelled.columns[0]].tolist()


def test_missing_and_tied_labels_are_unlabelled_and_counted(label_parser):
    values = ["?", "xxx", "no_agreement", "NA", "#N/A", "#VALUE!", "#DIV/0!", "Err:502", "<NA>", "nan", "None", "-1"]
    values += ["happy;neutral", "happy/angry", "angry, sad", "angry|happy", "['angry', 'happy']", "happy or neutral"]
    values += ["happy?", "happy-neutral", "undecided", "Unsure", "('angry', 'happy')"]
    labelled = label_parser([*EMOTIONS, "['happy']", *values])
    assert (get_labels(labelled), labelled.unlabelled_count) == ([*EMOTIONS, "happy"], len(values))
    assert "--keep" in labelled.notes[0]


@pytest.mark.parametrize("value", ["NA", "?", "happy;neutral", "happy, neutral", "N/A"])
def test_keep_option_retains_value_as_class(label_parser, value):
    assert get_labels(label_parser([*EMOTIONS, value, "xxx"], keep=f"label={value}")) == [*EMOTIONS, value]


def test_classes_option_retains_named_missing_value(label_parser):
    assert get_labels(label_parser([*EMOTIONS, "NA", "?"], classes="angry,NA")) == ["angry", "NA"]


@pytest.mark.parametrize(("option", "message"), [("label=NB", "'NB'"), ("mood=NA", "'mood'"), ("NA", "a column and")])
def test_keep_that_matches_nothing_is_refused(label_parser, option, message):
    with pytest.raises(InputError, match=message):
        label_parser([*EMOTIONS, "NA"], keep=option)


@pytest.mark.parametrize(
    "values",
    [
        ["none", "mild", "severe"],
        ["None", "Mild", "Severe"],
        ["None", "Depression"],
        ["none", "angry", "happy"],
        ["-1", "0", "1"],
        ["-", "0", "+"],
        ["---", "--", "-", "+", "+++"],
        ["+/+", "+/-", "-/+", "-/-"],
        ["++", "+-", "-+", "--"],
        ["sure", "unsure", "neutral"],
        ["low", "low-medium", "medium", "what?"],
        ["A", "A+", "A-", "B"],
        ["angry", "happy+excited", "fear/surprise", "a|b", "=1+1", "not angry"],
        ["(0, 1]", "(1, 2]", "20-29", "30+"],
    ],
)
def test_ordinary_classes_are_read_as_written(label_parser, values):
    labelled = label_parser(values)
    assert (get_labels(labelled), labelled.notes) == (values, [])


@pytest.mark.parametrize("values", [["none", *EMOTIONS], ["None", "Cat", "Dog"], ["99", "1", "2"], ["-1", *"012"]])
def test_class_that_may_be_missing_is_refused_until_resolved(label_parser, values):
    with pytest.raises(InputError, match=f"row 2 .*--keep emotion={values[0]}"):
        label_parser(values)
    assert get_labels(label_parser(values, keep=f"emotion={values[0]}")) == values
    assert get_labels(label_parser(values, classes=values[1:])) == values[1:]


def test_class_spellings_are_merged_with_note(label_parser):
    labelled = label_parser(["1", "1.0", "10", "10.00", "H", "H", "h"])
    assert get_labels(labelled) == ["1", "1", "10", "10", "H", "H", "H"]
    assert "H = h" in labelled.notes[0]
    assert get_labels(label_parser(["H", "H", "h"], keep="emotion=h")) == ["H", "H", "h"]


@pytest.mark.parametrize("value", ["-999", "99", "9", "-1", "999.0", "45", "-330.67", "35.33"])
def test_out_of_scale_rating_is_refused_until_kept(label_parser, value):
    values = [value, *RATINGS * 5, "NA"]
    with pytest.raises(InputError, match=f"row 2 .* from 1 to 5.*--keep emotion={value}"):
        label_parser(values, task="regression")
    labelled = label_parser(values, task="regression", keep=f"emotion={value}")
    assert (float(get_labels(labelled)[0]), labelled.unlabelled_count) == (float(value), 1)


def test_where_and_groups_normalize_spellings_and_missing_values(label_parser):
    sessions = {"session": ["1", "1.0", "2", "NA"]}
    values = [*EMOTIONS, "sad"]
    assert get_labels(label_parser(values, sessions, where="session=1")) == ["angry", "happy"]
    with pytest.raises(InputError, match=r"row 5 .*--keep session=NA"):
        label_parser(values, sessions, protocol="group:session")
    labelled = label_parser(values, sessions, protocol="group:session", keep="session=NA")
    assert labelled.table["session"].tolist() == ["1", "1", "2", "NA"]


def test_dash_beside_quadrant_labels_is_missing(label_parser):
    assert get_labels(label_parser(["+/+", "-/-", "-"])) == ["+/+", "-/-"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [(["TRUE", "TRUE", "FALSE", "1", "0", "0"], [*"110100"]), (["happy.", *EMOTIONS], ["happy", *EMOTIONS])],
)
def test_booleans_and_final_periods_are_merged_with_note(label_parser, values, expected):
    labelled = label_parser(values)
    assert get_labels(labelled) == expected
    assert "are one class" in labelled.notes[0]
