"""Fallback fonts for labels in scripts that matplotlib's default font lacks."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

MAX_LISTED_CHARACTERS = 10


def add_fallback_fonts(figures: Iterable[Figure]) -> set[str]:
    """Add installed fonts to each label of `figures` that lacks glyphs. Return the characters that no font has."""
    texts = [text for figure in figures for text in figure.findobj(Text) if _lacks_glyphs(text)]
    if not texts:
        return set()
    characters = set().union(*map(_get_non_ascii_characters, texts))
    coverage = _compute_coverage(characters)
    for text in texts:
        fallback_families = _select_families(_get_non_ascii_characters(text), coverage)
        # They precede the default font, which has only some letters of Urdu and would split a word between two fonts.
        text.set_fontfamily([*fallback_families, *text.get_fontfamily()])
    return characters.difference(*coverage.values())


def uses_cff_font(figure: Figure) -> bool:
    """Return whether a label has a font with CFF outlines, which matplotlib cannot embed validly as Type 42."""
    families = {family for text in figure.findobj(Text) for family in text.get_fontfamily()}
    paths = [font_manager.findfont(font_manager.FontProperties(family=[family])) for family in families]
    return any(_has_cff_outlines(font_manager.get_font(path)) for path in paths)


def describe_missing_glyphs(characters: set[str]) -> str:
    """Return the note for `characters` that no installed font has."""
    examples = [f"{character} (U+{ord(character):04X})" for character in sorted(characters)[:MAX_LISTED_CHARACTERS]]
    ellipsis = ", …" if len(characters) > MAX_LISTED_CHARACTERS else ""
    return (
        f"No installed font has glyphs for {', '.join(examples)}{ellipsis}, so the PDF figures show placeholders. "
        "Install a font for that script, such as one of the Noto family, and run `bench report` again."
    )


def _get_non_ascii_characters(text: Text) -> set[str]:
    """Omit format characters, such as the zero-width joiner, which are not drawn."""
    return {char for char in text.get_text() if not char.isascii() and unicodedata.category(char) != "Cf"}


def _lacks_glyphs(text: Text) -> bool:
    if not (characters := _get_non_ascii_characters(text)):
        return False
    font = font_manager.get_font(font_manager.findfont(text.get_fontproperties()))
    return _filter_covered_characters(characters, font) != characters


def _has_cff_outlines(font: FT2Font) -> bool:
    table = font.get_sfnt_table("maxp")
    return table is not None and table["version"][0] == 0  # 0.5 for CFF, 1.0 for TrueType


def _filter_covered_characters(characters: set[str], font: FT2Font) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}


def _compute_coverage(characters: set[str]) -> dict[str, set[str]]:
    """Return which of `characters` each installed family has, with TrueType and then sans-serif families first."""
    candidates = []
    for entry in _list_regular_fonts():
        with suppress(OSError, RuntimeError):  # removed or damaged since matplotlib indexed it
            font = FT2Font(entry.fname, face_index=entry.index)
            rank = (_has_cff_outlines(font), "Sans" not in entry.name)
            candidates.append((rank, entry.name, _filter_covered_characters(characters, font)))
    return {family: covered for _, family, covered in sorted(candidates)}


def _list_regular_fonts() -> list[font_manager.FontEntry]:
    """Return the upright fonts of regular weight, one for each family."""
    manager = font_manager.fontManager
    # matplotlib indexes the fonts once, and does not detect one that is installed later.
    for path in sorted(set(font_manager.findSystemFonts()) - {entry.fname for entry in manager.ttflist}):
        with suppress(OSError, RuntimeError, ValueError):  # a bitmap font, or a damaged file
            manager.addfont(path)
    entries: dict[str, font_manager.FontEntry] = {}
    for entry in sorted(manager.ttflist, key=_rank_font):
        entries.setdefault(entry.name, entry)
    # The LastResort family has a placeholder glyph for every character.
    return [entry for name, entry in entries.items() if not name.replace(" ", "").lstrip(".").startswith("LastResort")]


def _rank_font(entry: font_manager.FontEntry) -> tuple[bool, float]:
    return entry.style != "normal", font_manager.fontManager.score_weight("normal", entry.weight)


def _select_families(characters: set[str], coverage: dict[str, set[str]]) -> list[str]:
    """Cover `characters` greedily, so that a word is shaped in one font where possible."""
    families = []
    while characters:
        family = max(coverage, key=lambda name: len(characters & coverage[name]))
        if characters.isdisjoint(coverage[family]):
            break
        families.append(family)
        characters = characters - coverage[family]
    return families
