"""The IEMOCAP reader, on a generated release."""

from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import needs_torch, read_corpus, run_bench, write_audio, write_tree

from bench.evaluation.plan import plan_experiment
from bench.experiment.options import make_experiment
from bench.report.protocol_text import format_title
from benchcore.errors import InputError

DIALOGUES = ["Ses01F_impro01", "Ses02M_script01_1", "Ses03M_impro05a", "Ses05M_script01_1b"]
EMOTION_CODES = ["ang", "hap", "neu", "sad", "exc", "fru", "xxx"]
RATER_LINES = "C-E1:\tSadness; Other;\t([odd]; flat)\nA-E3:\tval 2; act 2; dom ;\t()\n\n"


@pytest.fixture
def iemocap_directory(tmp_path):
    root = tmp_path / "IEMOCAP_full_release"
    for dialogue in DIALOGUES:
        session, labels = root / f"Session{dialogue[4]}", "% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]\n\n"
        for sex in "FM":
            for turn, code in enumerate(EMOTION_CODES):
                name = f"{dialogue}_{sex}{turn:03}"
                labels += f"[4.1200 - 6.9850]\t{name}\t{code}\t[5.5000, 2.5000, 0.5000]\n{RATER_LINES}"
                write_audio(session / f"sentences/wav/{dialogue}/{name}.wav")
        transcript = (
            f"{dialogue}_M001 [007.3000-009.0125]: [LAUGHTER] Again?\n{dialogue}_FXX0 [009.1-009.4]: Yes.\nM: Right.\n"
        )
        files = {
            f"dialog/EmoEvaluation/{dialogue}.txt": labels.replace("\n", "\r\n").encode()
            + b"C-E2:\tOther;\t(caf\xe9\x81)",
            f"dialog/EmoEvaluation/._{dialogue}.txt": b"\0\5\x16\7[",
            f"dialog/EmoEvaluation/Categorical/{dialogue}_e1_cat.txt": f"[{dialogue}_F000 :Anger; ()",
            f"dialog/transcriptions/{dialogue}.txt": transcript,
            f"dialog/wav/{dialogue}.wav": "",
            f"sentences/wav/{dialogue}/{dialogue}_F000.pk": "",
        }
        write_tree(session, files)
    return tmp_path


def test_speaker_labels_and_transcript_are_parsed(iemocap_directory):
    corpus = read_corpus(iemocap_directory)
    table = corpus.table.set_index("id")
    assert (len(table), corpus.skipped, "start" in table) == (56, [], False)
    columns = ["speaker", "sex", "session", "kind", "emotion", "valence", "arousal", "dominance", "sentence"]
    assert table.loc["Ses01F_impro01_M001", columns].tolist() == [
        "Ses01M",
        "male",
        "1",
        "improvised",
        "happy",
        "5.0",
        "2.5",
        "1.0",
        "[LAUGHTER] Again?",
    ]
    assert table.loc["Ses05M_script01_1b_F006", ["speaker", "kind", "emotion"]].tolist() == ["Ses05F", "scripted", ""]
    assert table["speaker"].value_counts().tolist() == [7] * 8


@pytest.mark.parametrize(
    ("classes", "clip_count", "title"),
    [
        ((), 32, "IEMOCAP, four classes:"),
        ("ang,hap+exc,neu,sad", 40, "IEMOCAP, four classes with excited merged into happy:"),
        ("angry,happy,sad,neutral,excited,frustrated", 48, "IEMOCAP, six classes:"),
    ],
)
def test_standard_class_sets_are_selected_and_named_in_title(iemocap_directory, classes, clip_count, title):
    results = run_bench(iemocap_directory, classes=classes, clf="random")
    assert (len(results.predictions), len(results.record.folds)) == (clip_count, 8)
    assert format_title(results).startswith(title)


def test_session_folds_use_only_selected_kind(iemocap_directory):
    results = run_bench(iemocap_directory, protocol="group:session", where="kind=improvised", clf="random")
    assert [fold.name for fold in results.record.folds] == ["1", "3"]


def test_utterances_without_agreement_still_have_ratings(iemocap_directory):
    assert (read_corpus(iemocap_directory).table["arousal"] != "").all()


@needs_torch
def test_experiment_file_plans_published_grid(iemocap_directory):
    plan = plan_experiment(
        make_experiment(Path(__file__).parents[4] / "experiments/iemocap.toml", corpus=iemocap_directory)
    )
    assert (len(plan.cells), len(plan.labelled.table)) == (24, 32)
    assert {branch.encoder.readout for cell in plan.cells for branch in cell.branches if branch.encoder} == {"padded"}


@given(
    st.lists(st.sampled_from([*"[]\t\n-,. ", "[1.0 - 2.0]\t", "Ses01F_impro01_F000", "\tang\t", "[1, 2, 3]", "1..5"]))
)
def test_arbitrary_label_file_returns_corpus_or_raises_input_error(tmp_path, tokens):
    write_tree(tmp_path, {"Session1/dialog/EmoEvaluation/Ses01F_impro01.txt": "".join(tokens)})
    with suppress(InputError):
        assert len(read_corpus(tmp_path).table) == 1
