import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import TINY_EMBEDDING, needs_torch, run_bench

import bench as api

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture
def browser_page():
    sync_api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not CHROMIUM_PATH:
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH)
        yield browser.new_page()
        browser.close()


@pytest.mark.parametrize("width", [1280, 380])
def test_page_is_self_contained_fits_viewport_and_escapes_labels(
    special_character_results, special_labels, browser_page, width
):
    url = (special_character_results.save("out", report=True) / "report.html").resolve().as_uri()
    events = []
    for event in ("request", "dialog", "pageerror", "console"):
        browser_page.on(event, lambda payload: events.append(getattr(payload, "url", payload)))
    browser_page.set_viewport_size({"width": width, "height": 800})
    browser_page.goto(url)
    assert [event for event in events if not str(event).startswith("data:")] == [url]
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= width
    assert browser_page.evaluate(
        "document.images.length > 3 && [...document.images].every(image => image.naturalWidth > 100)"
    )
    assert {*special_labels, "<b>03</b>", "female"} <= set(browser_page.locator("th").all_text_contents())
    assert browser_page.locator("script").count() == 0
    best_score = special_character_results.comparisons["score"].max()
    assert browser_page.locator("table.paper b").first.text_content() == f"{100 * best_score:.1f}"
    assert browser_page.locator("h2").all_text_contents() == [
        "Scores",
        "Confusions",
        "Breakdowns",
        "Misclassified clips",
        "Feature maps",
        "Clip lengths",
        "Audit",
        "Protocol",
        "Methods",
    ]


def test_report_is_rebuilt_without_corpus(special_character_results, run_cli, tmp_path):
    special_character_results.save("out")
    expected_files = {
        name: Path("out", name).read_bytes() for name in ("results.md", "results.tex", "scores.csv", "comparisons.csv")
    }
    for path in (tmp_path / "manifest.csv", *(Path("out", name) for name in expected_files)):
        path.unlink()
    assert run_cli("report", "out")[0] == 0
    assert {name: Path("out", name).read_bytes() for name in expected_files} == expected_files
    assert {"intervals.pdf", "recall-by-class.pdf", "by-sex.pdf", "map-mfcc.pdf", "frame-counts.pdf"} < {
        path.name for path in Path("out/figures").iterdir()
    }


@pytest.mark.parametrize(
    ("options", "figure_name"),
    [
        ({"target": "loud,smiling"}, "by-label"),
        ({"target": "valence,arousal", "task": "regression"}, "truth-arousal"),
        pytest.param({"features": TINY_EMBEDDING}, "training-mfcc-embedding", marks=needs_torch),
    ],
)
def test_task_specific_figure_is_saved_and_results_reload(corpus_manifest, options, figure_name):
    results = run_bench(corpus_manifest, **options)
    assert list((results.save("out", report=True) / "figures").glob(f"{figure_name}*.pdf"))
    assert repr(api.load_results("out")) == repr(results)


def test_page_counts_collapsed_confusion_matrices(corpus_manifest):
    results = run_bench(corpus_manifest, features="mfcc,lpcc,mfcc+lpcc", clf="ridge,random", baseline="lpcc x random")
    page = (results.save("out", report=True) / "report.html").read_text("utf-8")
    collapsed_html = page[page.index("<details>") : page.index("</details>")]
    assert "<summary>2 more</summary>" in collapsed_html
    assert collapsed_html.count("<table") == 2


def test_overwrite_replaces_stale_page_and_figures(corpus_manifest):
    run_bench(corpus_manifest).save("out", report=True)
    run_bench(corpus_manifest, clf="ridge").save("out", overwrite=True)
    assert "mfcc × ridge" in Path("out/report.html").read_text("utf-8")
    assert pd.read_csv("out/scores.csv")["classifier"].tolist() == ["ridge"]
    assert not list(Path("out/figures").glob("*svm*"))
