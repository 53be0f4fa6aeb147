import pytest
from support import run_bench, write_csv


@pytest.fixture
def special_labels():
    """Class names with characters that are special in HTML, Markdown, LaTeX and spreadsheets."""
    return ["<script>alert(1)</script>", "a|b_c *d* $e$ & 5%", "=1+1", "\\x{~^#[y](z)"]


@pytest.fixture
def special_character_results(clip_table, special_labels, tmp_path):
    labels = dict(zip(("angry", "happy", "sad", "neutral"), special_labels, strict=True))
    clip_table = clip_table.replace({"emotion": labels, "speaker": {"s0": "<b>03</b>", "s1": "@3"}})
    return run_bench(write_csv(clip_table, tmp_path), features="mfcc,lpcc", clf="ridge,random")
