from markdown_it import MarkdownIt
from support import run_bench


def test_special_characters_are_escaped(special_character_results, special_labels):
    blocks = MarkdownIt("js-default", {"html": True}).parse(repr(special_character_results))
    tokens = [child for block in blocks for child in block.children or []]
    assert {token.type for token in tokens} == {"text", "strong_open", "strong_close"}
    assert all(label in "".join(token.content for token in tokens) for label in special_labels)


def test_methods_section_reflects_options(corpus_manifest):
    default_text = repr(run_bench(corpus_manifest))
    custom_text = repr(run_bench(corpus_manifest, clf="random", protocol="kfold:2", normalize="speaker"))
    for phrase in ("60 clips by 5 speakers", "C from {0.1, 1, 10, 100}", "praat-parselmouth"):
        assert phrase in default_text
    assert all(phrase in custom_text for phrase in ("2 speaker folds", "by each speaker's own"))
    assert "were chosen" not in custom_text
