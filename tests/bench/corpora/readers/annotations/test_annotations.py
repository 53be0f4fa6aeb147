"""TextGrid and ELAN files."""

import pytest
from support import list_rows, list_skipped, read_corpus, write_tree

from benchcore.errors import InputError

EAF = """<ANNOTATION_DOCUMENT>
<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/old/take%201.wav" MIME_TYPE="audio/x-wav" TIME_ORIGIN="500"/></HEADER>
<TIME_ORDER>
<TIME_SLOT TIME_SLOT_ID="t1" TIME_VALUE="1000"/><TIME_SLOT TIME_SLOT_ID="t2" TIME_VALUE="3000"/>
<TIME_SLOT TIME_SLOT_ID="t3" TIME_VALUE="2500"/><TIME_SLOT TIME_SLOT_ID="t4"/>
</TIME_ORDER>
<TIER TIER_ID="Anna_text" PARTICIPANT="Anna"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a1" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t2">
<ANNOTATION_VALUE>yes</ANNOTATION_VALUE>
</ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
<TIER TIER_ID="emotion S1" PARENT_REF="Anna_text"><ANNOTATION>
<REF_ANNOTATION ANNOTATION_ID="a2" ANNOTATION_REF="a1"><ANNOTATION_VALUE>happy</ANNOTATION_VALUE></REF_ANNOTATION>
</ANNOTATION></TIER>
<TIER TIER_ID="emotion@Ben"><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a3" TIME_SLOT_REF1="t1" TIME_SLOT_REF2="t3">
<ANNOTATION_VALUE>sad</ANNOTATION_VALUE>
</ALIGNABLE_ANNOTATION></ANNOTATION><ANNOTATION>
<ALIGNABLE_ANNOTATION ANNOTATION_ID="a4" TIME_SLOT_REF1="t2" TIME_SLOT_REF2="t4">
<ANNOTATION_VALUE>sad</ANNOTATION_VALUE>
</ALIGNABLE_ANNOTATION></ANNOTATION></TIER>
</ANNOTATION_DOCUMENT>"""


def format_textgrid(**tiers):
    """Return the short text form. A tier is its intervals' texts by their end times, and the last is 10."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "0", "10", "<exists>", str(len(tiers) + 1)]
    for name, texts in tiers.items():
        lines.append(f'"IntervalTier" "{name}" 0 10 {len(texts)}')
        lines += [f'{start} {end} "{texts[end]}"' for start, end in zip([0, *texts], texts, strict=False)]
    return "\n".join([*lines, '"TextTier" "tones" 0 10 1 5 "H*"\n'])


LABELS = format_textgrid(emotion={2: "sad", 10: ""})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "latin-1"])
def test_other_tiers_describe_the_labelled_intervals(tmp_path, encoding):
    text = format_textgrid(
        Emotion={1: " ", 3: "sad", 6: "angry", 8: "sad", 10: "happy"},
        speaker={3.1: "Zoë", 7: "Ben", 8.1: "Zoë", 10: ""},
        words={1: "", 2: "oh", 3: "no", 10: ""},
    )
    corpus = read_corpus(write_tree(tmp_path, {"a.TextGrid": text.encode(encoding), "a.wav": ""}))
    assert list_rows(corpus, "start", "end", "emotion", "speaker", "words") == [
        ["1.0", "3.0", "sad", "Zoë", "oh no"],
        ["3.0", "6.0", "angry", "Ben", ""],
        ["6.0", "8.0", "sad", "", ""],
        ["8.0", "10.0", "happy", "", ""],
    ]
    assert "1 clips span several values of the tier speaker, and have none." in corpus.notes


def test_tier_names_are_speakers_only_on_request(tmp_path):
    text = format_textgrid(anna={2: "sad", 4: "laugh", 10: ""}, ben={2: "", 4: "laugh", 10: "happy"})
    write_tree(tmp_path, {"a.TextGrid": text, "a.wav": ""})
    with pytest.raises(InputError, match=r"tiers are: anna, ben.*names=\{speaker\}"):
        read_corpus(tmp_path)
    corpus = read_corpus(tmp_path, reader="textgrid:names={speaker}")
    assert list_rows(corpus, "speaker", "emotion") == [["anna", "sad"], ["ben", "happy"]]
    assert set(list_skipped(corpus)) == {"a.TextGrid, tier anna, interval 2", "a.TextGrid, tier ben, interval 2"}


def test_recordings_are_found_by_name_and_the_rest_is_reported(tmp_path):
    files = {f"grids/{name}.TextGrid": LABELS for name in ("s1/a", "s2/a", "s2/lost")}
    files |= {"grids/s2/b.TextGrid": format_textgrid(words={10: "oh"})}
    files |= dict.fromkeys(["wav/s1/a.wav", "wav/s2/a.wav", "wav/s2/a.mp3", "wav/s2/b.wav", "wav/s2/c.wav"], "")
    corpus = read_corpus(write_tree(tmp_path, files), pattern="{speaker}/*")
    assert list_rows(corpus, "file", "speaker") == [["wav/s1/a.wav", "s1"], ["wav/s2/a.wav", "s2"]]
    expected = {"grids/s2/b.TextGrid", "grids/s2/lost.TextGrid, tier emotion, interval 1", "wav/s2/c.wav"}
    assert set(list_skipped(corpus)) == expected


def test_tiers_of_raters_give_a_majority(tmp_path):
    votes = {f"rater{number}": {2: label, 10: ""} for number, label in enumerate(["sad", "angry", "angry"])}
    write_tree(tmp_path, {"a.TextGrid": format_textgrid(speaker={2: "anna", 10: ""}, **votes), "a.wav": ""})
    assert list_rows(read_corpus(tmp_path), "speaker", "emotion") == [["anna", "angry"]]


def test_alignments_do_not_replace_a_sheet_or_class_directories(tmp_path):
    write_tree(tmp_path, {"sad/a.wav": "", "sad/a.TextGrid": LABELS, "angry/b.wav": ""})
    assert list_rows(read_corpus(tmp_path), "emotion") == [["angry"], ["sad"]]
    write_tree(tmp_path, {"labels.csv": "file,emotion\nsad/a.wav,calm"})
    assert list_rows(read_corpus(tmp_path), "emotion") == [["calm"]]


def test_pattern_reads_whole_files_beside_alignments(tmp_path):
    write_tree(tmp_path, {"s1_a.wav": "", "s1_a.TextGrid": format_textgrid(words={10: "oh"})})
    assert list_rows(read_corpus(tmp_path, pattern="{speaker}_*"), "id", "speaker") == [["s1_a.wav", "s1"]]


def test_speakers_that_may_be_roles_get_a_note(tmp_path):
    text = format_textgrid(emotion={10: "sad"}, speaker={10: "A"})
    write_tree(tmp_path, {"a.wav": "", "b.wav": "", "a.TextGrid": text, "b.TextGrid": text})
    assert "If they are roles" in read_corpus(tmp_path).notes[-1]


def test_elan_participants_references_and_time_origin_apply(tmp_path):
    corpus = read_corpus(write_tree(tmp_path, {"notes.eaf": EAF, "media/take 1.wav": ""}))
    assert list_rows(corpus, "file", "start", "end", "speaker", "emotion", "sentence") == [
        ["media/take 1.wav", "1.5", "3.0", "Ben", "sad", ""],
        ["media/take 1.wav", "1.5", "3.5", "Anna", "happy", "yes"],
    ]
    assert list(list_skipped(corpus)) == ["notes.eaf, tier emotion@Ben, annotation a4"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.TextGrid", LABELS[:-45], r"a.TextGrid cannot be read as a TextGrid: Early end of text.*line \d"),
        ("a.TextGrid", LABELS.replace("0 2", '0 "two"'), r"Found a string while looking for .*line 8"),
        ("a.eaf", EAF[:400], "a.eaf is not valid XML.*line 7"),
        ("a.eaf", EAF.replace('REF2="t3"', 'REF2="t9"'), "annotation a3 needs 't9'"),
        ("a.eaf", EAF.replace("2500", "2,5"), "TIME_VALUE of t3 is '2,5'"),
    ],
    ids=["truncated", "word", "xml", "slot", "time"],
)
def test_broken_file_is_named_with_line_or_key_and_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_corpus(write_tree(tmp_path, {name: text, "a.wav": ""}))
