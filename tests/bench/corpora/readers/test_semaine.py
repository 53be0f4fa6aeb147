"""The SEMAINE reader, on generated sessions."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import needs_torch, read_corpus, run_bench, write_audio, write_tree

from bench.evaluation.plan import plan_experiment
from bench.experiment.options import make_experiment
from bench.report.protocol_text import format_title
from benchcore.errors import InputError

TRANSCRIPT = """---recording 3 turn 2---
1000 1400 THE
1400 3000 <LAUGH>
.
---recording 3 turn 4---
.
---recording 3 turn 6---
4000 9000 LONG
---recording 3 turn 8---
9500 12000 OVERRUN
.
---recording 3 turn 10---
15000 16000 LATE
"""


def format_trace(get_rating, end=10, step=0.02):
    return "".join(f"{time:.2f} {get_rating(time)}\n" for time in np.arange(step, end, step)) + "\n7.0\n"


def write_session(root, session, recording, extra_dimensions=()):
    directory = root / "download" / "Sessions" / str(session)
    for role in ("User", "Operator"):
        waveform = np.random.default_rng([session, len(role)]).normal(0, 0.1, 80000)
        write_audio(directory / f"2008.12.19.11.03.11_{role} HeadMounted_Poppy.wav", waveform, 8000, subtype="PCM_24")
    files = {
        "session.xml": f'<session recording="{recording}" character="Poppy"><subject id="1"/></session>',
        "wordLevel_alignedTranscript_03.4Poppy_user": TRANSCRIPT,
        "wordLevel_alignedTranscript_03.4Poppy_operator.txt": "---recording 3 turn 1---\n0 900 HELLO\n.\n",
        # The mean is 0.3 until the second rater stops at 6 s, and then -0.2.
        f"R5S{recording}TUCPoDA.txt": format_trace(lambda time: -0.2),
        f"A6R{recording}TUCPo2DA.txt": format_trace(lambda time: 0.8, end=6, step=0.01),
        # In the first turn the mean is positive, but most steps are negative.
        f"R5S{recording}TUCPoDV.txt": format_trace(lambda time: 1.25 if time < 1.5 or time > 4 else -0.1),
        f"R5S{recording}TOCPoDV.txt": format_trace(lambda time: -0.9),
        f"R5S{recording}TUCPoDE.txt": format_trace(lambda time: 50),
    }
    for code in extra_dimensions:
        files[f"R5S{recording}TUCPoD{code}.txt"] = format_trace(lambda time: -0.5, end=5)
    write_tree(directory, files)


@pytest.fixture
def semaine_directory(tmp_path):
    for session, recording, extra_dimensions in (
        (2, 1, ["An", "Am"]),
        (3, 1, ["Am"]),
        (8, 2, []),
        (9, 2, []),
        (16, 3, []),
        (100, 3, []),
    ):
        write_session(tmp_path, session, recording, extra_dimensions)
    unusable_sessions = {
        "1/session.xml": '<session recording="1" character="Beginning"/>',
        "7/session.xml": "<session/>",
    }
    return write_tree(tmp_path / "download" / "Sessions", unusable_sessions).parent.parent


def test_turns_are_split_and_labelled_as_published(semaine_directory):
    corpus = read_corpus(semaine_directory)
    rows = corpus.table.query("session == '2'")[["start", "end", "activation", "valence", "amusement"]]
    assert corpus.targets == ("activation", "valence", "amusement")  # anger is in a sixth of the sessions
    assert rows.to_numpy().tolist() == [
        ["1.0", "3.0", "1", "0", "0"],
        ["4.0", "6.5", "1", "1", "0"],
        ["6.5", "9.0", "0", "1", ""],
        ["9.5", "10.0", "0", "1", ""],
    ]
    assert corpus.table.query("id == '2_user_3_2'")[["activation_mean", "valence_mean"]].to_numpy().tolist() == [
        ["-0.2000", "1.0000"]
    ]
    assert set(corpus.table.query("session == '8'")["amusement"]) == {""}
    skipped = [entry.file for entry in corpus.skipped]
    assert {"session 7, user", "2_user_2", "2_user_5"} < set(skipped)
    assert "session 1, user" not in skipped


def test_threshold_and_coverage_change_labels_and_targets(semaine_directory):
    corpus = read_corpus(semaine_directory, reader="semaine:threshold=0.5:coverage=0.1")
    assert set(corpus.table["activation"]) == {"0"}
    assert "anger" in corpus.targets


def test_folds_and_title_use_recordings(semaine_directory):
    results = run_bench(semaine_directory, target="activation,valence", clf="random")
    assert [fold.test for fold in results.record.folds] == [8, 8, 8]
    assert format_title(results) == "SEMAINE: leave one recording out"


def test_speaker_sheet_merges_recordings(semaine_directory):
    write_tree(semaine_directory, {"people.csv": "recording,speaker\n1,p\n2,q\n03,p\n"})
    corpus = read_corpus(semaine_directory, reader="semaine:speakers=people.csv")
    assert (corpus.table["speaker"].value_counts().to_dict(), corpus.unit) == ({"p": 16, "q": 8}, "speaker")


def test_operator_turns_use_operator_ratings(semaine_directory):
    rows = read_corpus(semaine_directory, reader="semaine:operator=true").table.query("role == 'operator'")
    assert rows[["speaker", "valence", "activation", "end"]].drop_duplicates().to_numpy().tolist() == [
        ["operators", "0", "", "0.9"]
    ]
    assert rows["file"].str.contains("Operator HeadMounted").all()


def test_trace_names_give_recording_without_session_xml(tmp_path):
    write_session(tmp_path, 16, 3)
    (tmp_path / "download/Sessions/16/session.xml").unlink()
    assert set(read_corpus(tmp_path).table["speaker"]) == {"recording 3"}


@needs_torch
def test_experiment_file_plans_published_grid(tmp_path):
    for session in (1, 2):
        write_session(tmp_path, session, session)
    plan = plan_experiment(make_experiment(Path(__file__).parents[4] / "experiments/semaine.toml", corpus=tmp_path))
    assert (len(plan.cells), plan.labelled.columns) == (6, ("activation", "valence"))


FILE_CONTENTS = st.lists(
    st.sampled_from([*"\n. -e<", "---recording 1 turn 1---\n", "100 900", "0.5 0.1\n", "1e99", "9" * 12])
).map("".join)


@given(FILE_CONTENTS, FILE_CONTENTS, FILE_CONTENTS)
def test_arbitrary_session_files_return_corpus_or_raise_input_error(tmp_path, transcript, ratings, xml):
    write_audio(tmp_path / "Sessions/1/x_User HeadMounted_Poppy.wav")
    write_tree(
        tmp_path / "Sessions/1",
        {"wordLevel_alignedTranscript_user": transcript, "R1S1TUCPoDV.txt": ratings, "session.xml": xml},
    )
    with suppress(InputError):
        assert set(read_corpus(tmp_path).table["valence"]) <= {"0", "1"}
