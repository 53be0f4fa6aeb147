import shutil
import subprocess
from pathlib import Path

import pytest
from support import run_bench


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_latex_compiles(special_character_results, packages):
    special_character_results.save("out")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{" + packages + r"}\begin{document}\input{out/results}\end{document}"
    )
    process = subprocess.run(["pdflatex", "-halt-on-error", "paper"], capture_output=True, stdin=subprocess.DEVNULL)
    assert process.returncode == 0, process.stdout


def test_latex_states_filters_and_defines_components(corpus_manifest):
    directory = run_bench(corpus_manifest, where="split=train", features="mfcc+voice").save("out")
    latex = (directory / "results.tex").read_text("utf-8")
    assert latex.count("(split=train)") == 3  # in both captions and in the methods
    for phrase in ("voice: Jitter", "RBF kernel", "weighted to count equally", "pooled by 15 statistics"):
        assert phrase in latex


def test_special_characters_are_escaped(special_character_results):
    assert r"a\textbar{}b\_c {*}d{*} \$e\$ \& 5\%" in (special_character_results.save("out") / "results.tex").read_text(
        "utf-8"
    )
