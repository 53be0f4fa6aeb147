"""Recognition of a run's files by content, where no run.json lists them: in format 1, and in published tables."""

import re
from contextlib import suppress
from pathlib import Path

FIGURE_MARK = "serbench report"  # the creator that its PDF files name

# The pattern that the content of each file starts with. Those that end in \Z also detect appended text.
SIGNATURES = {
    "run.json": r'\{\n "format": \d+,\n "(corpus|files)":',
    "experiment.toml": r'format = \d+\n(?=(.*\n)*digest = )(\w+ = [^#\n]*\n|    (".*"|\d+),\n|\]\n)+\Z',
    "results.md": r"# (.*\n)+## Protocol\n\n(- \*\*.*\n)+(\n## Methods\n\n.*\n)?\Z",
    "results.tex": r"% Needs \\usepackage\{booktabs\}(.*\n)+\\paragraph\{Methods\} .*\n\Z",
    "report.html": r"<!doctype html>\n(.*\n){4}<meta http-equiv=\"Content-Security-Policy\" content=\"default-src",
    "scores.csv": r"features,classifier(\n\Z|,.*,fold_mean,fold_std,low,high)",
    "comparisons.csv": r"features,classifier,score,difference,difference_low,difference_high,p,tied_with_best",
    "predictions.csv": r"id,file,speaker,fold,features,classifier,target,truth,predicted",
    "clips.csv": r".*,audio_digest,audio_seconds,audio_rate,",
    "maps.csv": r"id,features,x,y\n",
}
FIGURE_STEM = re.compile(r"intervals|frame-counts|(training|confusion|truth|map|recall|by)-.*")


def recognize_run_files(directory: Path) -> dict[str, bytes]:
    """Return the content of each file in `directory` that has both the name and the form of a run's file."""
    files = {}
    for name, signature in SIGNATURES.items():
        content = _read_if_present(directory / name)
        if re.match(signature, content.decode(errors="replace").replace("\r\n", "\n")):
            files[name] = content
    if not files.keys() & {"run.json", "results.md"}:
        return {}  # files that the user copied out of a run are the user's
    if b'\n    "table/manifest.csv",' in files.get("experiment.toml", b""):
        files["table/manifest.csv"] = _read_if_present(directory / "table/manifest.csv")
    if "report.html" in files:
        for path in directory.glob("figures/*.pdf"):
            if FIGURE_STEM.fullmatch(path.stem) and FIGURE_MARK.encode() in (content := _read_if_present(path)):
                files[f"figures/{path.name}"] = content
    return files


def _read_if_present(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""
