import re
import sys
from pathlib import Path

import pytest

from bench.cli.rich_rendering import print_summary
from bench.report.summary import Summary
from bench.report.tables import Table, TableEntry

STYLE_PATTERN = re.compile(r"\x1b\[([\d;]*)m")
NUMBERS = [f"{index}0.1 to {index}9.9" for index in range(1, 10)]


@pytest.fixture
def simulate_terminal(monkeypatch, capsys):
    """Return a function that makes the captured standard output a terminal of the given width."""

    def set_terminal(width):
        for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setenv("COLUMNS", str(width))
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    return set_terminal


def make_summary(name):
    row = [TableEntry(name), TableEntry("50.0", is_best=True), *map(TableEntry, NUMBERS)]
    return Summary("Title", [Table("", ["Features", *"abcdefghij"], [row], 1)], "Conclusion.", [("Audit", name)])


def test_run_fits_one_screen_on_a_terminal_and_is_markdown_in_a_pipe(corpus_manifest, run_cli, simulate_terminal):
    arguments = ("run", "--corpus", corpus_manifest, "--features", "mfcc", "--clf", "ridge,random", "--jobs", 1)
    assert run_cli(*arguments, "--out", "out")[1] == Path("out/results.md").read_text("utf-8") + "\n"
    simulate_terminal(100)
    _, output, errors = run_cli(*arguments, "--out", "out")
    lines = STYLE_PATTERN.sub("", output + errors).splitlines()
    assert len(lines) <= 30
    assert max(map(len, lines)) <= 100
    text = " ".join(" ".join(lines).split())
    for expected in ("mfcc × ridge scores highest", "Chance UAR is 25.0", "Audit: Shortcuts", "Saved in out"):
        assert expected in text
    assert "|" not in text


@pytest.mark.parametrize("width", [40, 80, 200])
@pytest.mark.parametrize("name", ["mfcc", "q" * 120])
def test_wide_table_keeps_every_number_whole(name, width, simulate_terminal, capsys):
    simulate_terminal(width)
    print_summary(make_summary(name))
    output = STYLE_PATTERN.sub("", capsys.readouterr().out)
    assert max(map(len, output.splitlines())) <= width
    assert [number for number in NUMBERS if output.count(number) != 1] == []
    assert "…" not in output


@pytest.mark.parametrize("has_color", [True, False])
def test_no_color_removes_colors(has_color, simulate_terminal, monkeypatch, capsys):
    simulate_terminal(100)
    if not has_color:
        monkeypatch.setenv("NO_COLOR", "1")
    print_summary(make_summary("mfcc"))
    codes = {int(code) for style in STYLE_PATTERN.findall(capsys.readouterr().out) for code in style.split(";")}
    assert (max(codes) >= 30) == has_color


def test_label_is_neither_markup_nor_an_escape_sequence(simulate_terminal, capsys):
    simulate_terminal(200)
    print_summary(make_summary("[red]a[/b] :smile: \x1b[2J"))
    assert capsys.readouterr().out.count("[red]a[/b] :smile: \N{REPLACEMENT CHARACTER}[2J") == 2
