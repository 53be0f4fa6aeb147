import io

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from support import run_bench, write_csv

from bench.report.page.rendering import render_page_and_figures
from bench.report.plots.fonts import add_fallback_fonts

# A glyph that is drawn as a placeholder raises a warning.
pytestmark = pytest.mark.filterwarnings("error:Glyph")


@pytest.fixture
def font_installer(tmp_path, monkeypatch):
    """Hide the system's fonts, and return a function that installs one with a triangle for each character."""
    paths, manager = [], font_manager.fontManager
    bundled_fonts = [entry for entry in manager.ttflist if "mpl-data" in entry.fname]
    monkeypatch.setattr(manager, "ttflist", bundled_fonts)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)

    def install_font(family, characters):
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0))
        pen.lineTo((250, 500))
        pen.lineTo((500, 0))
        pen.closePath()
        glyphs = dict.fromkeys([".notdef", *(f"uni{ord(character):04X}" for character in characters)], pen.glyph())
        builder = FontBuilder(1000)
        builder.setupGlyphOrder(list(glyphs))
        builder.setupCharacterMap(dict(zip(map(ord, characters), list(glyphs)[1:], strict=True)))
        builder.setupGlyf(glyphs)
        builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (600, 0)))
        builder.setupHorizontalHeader(ascent=800, descent=-200)
        builder.setupNameTable({"familyName": family, "styleName": "Regular", "psName": family})
        builder.setupOS2(usWeightClass=400)
        builder.setupPost()
        paths.append(str(tmp_path / f"{family}.ttf"))
        builder.save(paths[-1])

    return install_font


def test_fallback_font_is_selected_for_each_label(font_installer):
    font_installer("MockHan", "愤怒")
    font_installer("MockDevanagari", "खुश")
    figure = Figure()
    figure.subplots().set_xticks(range(3), ["愤怒", "खुश", "złość"])
    assert add_fallback_fonts([figure]) == set()
    pdf_buffer = io.BytesIO()
    figure.savefig(pdf_buffer, format="pdf")
    assert all(family in pdf_buffer.getvalue() for family in (b"MockHan", b"MockDevanagari"))


def test_report_lists_characters_without_glyphs(font_installer, clip_table, tmp_path, caplog):
    font_installer("MockHan", "愤怒")
    clip_table = clip_table.replace({"emotion": {"angry": "愤怒", "sad": "悲"}})
    files = render_page_and_figures(run_bench(write_csv(clip_table, tmp_path), clf="random", protocol="split"))
    assert b"MockHan" in files["figures/confusion-mfcc-random.pdf"]
    note = "No installed font has glyphs for 悲 (U+60B2), so"
    assert note in files["report.html"]
    assert note in caplog.text
