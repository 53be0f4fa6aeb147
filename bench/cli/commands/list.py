"""bench list"""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from tabulate import tabulate

from bench.audio.augmentation import AUGMENTATIONS
from bench.audio.transforms.catalog import TRANSFORMS
from bench.corpora.readers.catalog import READERS
from bench.plugins import load_catalogs
from benchcore.component import Component, format_value
from benchcore.errors import InputError
from benchcore.registry import Registry
from featuresets.base import Featureset
from featuresets.catalog import ENCODERS
from featuresets.costs import COSTS, DOWNLOAD_GIGABYTES, MEASUREMENT_HARDWARE
from featuresets.pretrained.models import Pretrained

DEMO_ROW = ("demo", "Synthetic speech, ten voices and four emotions: what runs without --corpus")
LIBRARY_DESCRIPTIONS = {"opensmile": "openSMILE (non-commercial licence)", "praat-parselmouth": "Parselmouth (GPL)"}
COST_HELP = f"Costs are CPU time and peak memory on {MEASUREMENT_HARDWARE}."
SYNTAX_HELP = """\
Commas compare, + fuses, :key=value sets a parameter, and / separates the values of a list:
  bench run --features rmfcc:order=12+is10,mfcc --clf svm:C=1/10,ridge
Classifiers fuse too: svm+ridge sums their scores, and ridge-late those of a ridge for each fused featureset."""


def list_components(plugin: Sequence[str] = ()) -> int:
    """Print every registered component with its parameters, including those of the `plugin` files."""
    catalogs = load_catalogs(plugin)
    sections = {
        f"Featuresets (--features). {COST_HELP}": _build_rows(catalogs.featuresets),
        "Suffixes for any frames, fitted in each fold (as mfcc-embedding)": _build_rows(ENCODERS),
        "Classifiers (--clf)": _build_rows(catalogs.classifiers),
        "Transforms (--test-conditions and --augment; + chains them)": _build_rows(TRANSFORMS),
        "Augmentations (--augment)": _build_rows(AUGMENTATIONS),
        "Corpus readers (--reader; --corpus recognises them all)": [DEMO_ROW, *_build_rows(READERS)],
    }
    for title, rows in sections.items():
        print(title, tabulate(rows, tablefmt="plain", disable_numparse=True), "", sep="\n")
    print(SYNTAX_HELP)
    return 0


def _build_rows(registry: Registry[Any]) -> list[tuple[str, str]]:
    rows = []
    for name in registry:
        try:
            cls: type[Component] = registry[name]
        except InputError as error:  # an entry point that fails to load must not hide the others
            rows.append((name, str(error)))
            continue
        rows.append((name, cls.get_summary()))
        if requirements := _describe_requirements(name, cls):
            rows.append(("", requirements))
        for parameter_name, field in cls.get_parameters().items():
            rows.append(("", f":{parameter_name}={format_value(field.default)}  {field.metadata.get('about', '')}"))
        for recipe, settings in cls.recipes.items():
            assignments = ", ".join(f"{key}={value}" for key, value in settings.items())
            rows.append(("", f":recipe={recipe}  sets {assignments}"))
    return rows


def _describe_requirements(name: str, cls: type[Component]) -> str:
    """Return sentences on what the component `name` costs and needs, or "" if neither is known."""
    sentences = []
    if issubclass(cls, Featureset) and (cost := COSTS.get(name)):
        sentences.append(f"Costs {cost.seconds_per_minute:g} s for a minute of audio, in {cost.peak_gigabytes:g} GB.")
    needs = [text for library, text in LIBRARY_DESCRIPTIONS.items() if library in cls.libraries]
    if "torch" in cls.libraries:
        needs.append("the deep extra" if find_spec("torch") else "the deep extra (not installed)")
    if issubclass(cls, Pretrained) and (size := DOWNLOAD_GIGABYTES.get(cls.model)):
        needs.append(f"a download of {size} GB")
    if needs:
        sentences.append(f"Needs {' and '.join(needs)}.")
    return " ".join(sentences)
