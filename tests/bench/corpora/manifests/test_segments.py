import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from support import read_corpus, run_bench, write_audio, write_csv, write_tree

from bench.corpora.corpus import get_clips
from benchcore.errors import InputError


def read_segments(header, row, **options):
    corpus = read_corpus(write_tree(Path(), {"a.csv": f"file,{header}\na.wav,{row}\n"}) / "a.csv", **options)
    return [(clip.start, clip.end) for clip in get_clips(corpus.table)], corpus.notes


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("onset,offset", "1.5,4"),
        ("offset,duration", "1.5,2.5"),
        ("tmin,tmax", "1.5,4"),
        ("xmin,xmax", "1.5,4"),
        ("start_ms,end_ms", "1500,4000"),
        ("Start (ms),Duration (ms)", "1500,2500"),
        ("segStart,segEnd,duration", "1.5,4,2.5"),
        ("start_time,end_time", "P0DT0H0M1.5S,PT4S"),
        ("from,to", "0:01.5,0:04"),
        ("Begin Time - ss.msec,End Time - ss.msec,Duration - ss.msec", "1.500,4.000,2.500"),
        (
            "Begin Time - hh:mm:ss.ms,Begin Time - msec,End Time - hh:mm:ss.ms,End Time - msec",
            "00:00:01.500,1500,00:00:04.000,4000",
        ),
    ],
)
def test_time_columns_define_segment(header, row):
    assert read_segments(header, row) == ([(1.5, 4)], [])


def test_seconds_clock_times_and_durations_are_parsed(tmp_path):
    times = "0,1.5", "0 days 00:00:01.500000,", "1:02.5,0:01:04", "70,-1", "0 days,NaT"
    write_tree(tmp_path, {"a.csv": "file,start,end\n" + "".join(f"clips/a.wav,{pair}\n" for pair in times)})
    table = read_corpus(tmp_path).table
    expected = [(0, 1.5), (1.5, math.inf), (62.5, 64), (70, math.inf), (0, math.inf)]
    assert [(clip.start, clip.end) for clip in get_clips(table)] == expected
    assert table["id"].is_unique


def test_segments_and_separate_files_have_equal_digests(clip_table, corpus_manifest, tmp_path):
    waveforms = [soundfile.read(file)[0] for file in clip_table["file"]]
    bounds = np.cumsum([0, *map(len, waveforms)]) / 16000
    recording = write_audio(tmp_path / "recording.wav", np.concatenate(waveforms))
    segment_manifest = write_csv(clip_table.assign(file=recording, start=bounds[:-1], end=bounds[1:]), tmp_path)
    assert run_bench(segment_manifest).record.digest == run_bench(corpus_manifest).record.digest


def test_slightly_negative_start_is_clamped_to_zero():
    assert read_segments("start,end", "-0.45,2") == ([(0, 2)], [])


@pytest.mark.parametrize("name", ["timestamp", "word_onset", "t0", "duration"])
def test_unused_time_column_is_named(name):
    segments, notes = read_segments(name, "1.5")
    assert segments == [(0, math.inf)]
    assert repr(name) in notes[0]


@pytest.mark.parametrize("header", ["start_time,end_time", "start,end"])
@pytest.mark.parametrize("date", ["2024-03-01", "1/3/2024", "01.03.24"])
def test_dates_do_not_define_segment(header, date):
    segments, notes = read_segments(header, f"{date} 14:03:22,{date} 14:03:25")
    assert segments == [(0, math.inf)]
    assert "are not used: each file is read whole" in notes[0]


def test_time_columns_can_be_selected_or_ignored():
    assert read_segments("t0,t1", "1.5,4", column="start=t0,end=t1") == ([(1.5, 4)], [])
    assert read_segments("onset,offset", "1.5,4", column="start=none,end=none") == ([(0, math.inf)], [])


@pytest.mark.parametrize(
    ("header", "row", "message"),
    [
        ("offset", "1.5", "start or the end"),
        ("start_sample,end_sample", "8000,16000", "depends on a rate"),
        ("start_ms,end", "1500,4000", "names no unit"),
        ("begin,onset,end", "1,2,4", "could both be the start"),
        ("start,end", "-30,2", "cannot run from -30 s"),
    ],
)
def test_ambiguous_times_are_refused(header, row, message):
    with pytest.raises(InputError, match=message):
        read_segments(header, row)


def test_timedeltas_in_json_are_read_and_days_in_excel_are_refused():
    bounds = pd.to_timedelta([0, 1.89825, 3725.000125], "s")
    sheet = pd.DataFrame({"file": "a.wav", "start": bounds[:-1], "end": bounds[1:]})
    sheet.to_json("a.jsonl", orient="records", lines=True, date_format="iso")
    assert [clip.end for clip in get_clips(read_corpus("a.jsonl").table)] == [1.89825, 3725.000125]
    sheet.to_excel("a.xlsx", index=False)
    with pytest.raises(InputError, match="timedelta in days"):
        read_corpus("a.xlsx")
