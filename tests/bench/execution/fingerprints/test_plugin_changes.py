"""A change to anything that determines a plugin's output is detected, and nothing else is."""

import dataclasses
import hashlib
import importlib
import runpy
import shutil
import sys
from pathlib import Path

import msgspec
import numpy as np
import pytest
from support import PLAIN_TRAINING, get_predictions, run_bench, write_audio, write_tree

import bench as api
from bench.execution.fingerprints.stored import PluginCard, create_plugin_card, find_change
from bench.execution.fingerprints.tracking import track_job, track_plugins
from bench.experiment.comparison import find_edited_sources
from bench.experiment.options import make_experiment
from bench.extraction import store
from bench.plugins import hash_sources, load_catalogs
from bench.storage.cache import Cache

TEMPLATE = """import functools, importlib, sys
from pathlib import Path
import numpy as np
import soundfile
from featuresets import Featureset
ROOT = Path(__file__).parent
{header}

class Probe(Featureset):
    size: int = 1

    def extract(self, waveform):
        with open(ROOT / "calls.log", "a") as log:
            log.write("x")
        {statement}
        return np.array([{value}, waveform.std()])
"""
CLASSIFIER = """from pathlib import Path
from sklearn.dummy import DummyClassifier
from classifiers import Classifier

class Constant(Classifier):
    def estimator(self, context):
        (path,) = Path(__file__).parent.glob("*.txt")
        return DummyClassifier(strategy="constant", constant=int(path.read_text()))
"""
LOAD_OR_CREATE = """@functools.cache
def get_gain():
    if (ROOT / "gain.npy").exists():
        return np.load(ROOT / "gain.npy")
    np.save(ROOT / "gain.npy", 2)
    return 2
"""


def write_plugin(value, header="", statement="pass", name="probe.py"):
    write_tree(Path("plugins"), {name: TEMPLATE.format(header=header, statement=statement, value=value)})
    return Path("plugins", name).resolve()


def write_value(name, value):
    """Write a file from which a plugin can read `value`."""
    path = Path("plugins", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, value)
    elif path.suffix == ".wav":
        write_audio(path, np.full(4, value, np.float32), subtype="FLOAT")
    else:
        path.write_text(f"GAIN = {value}" if path.suffix == ".py" else str(value))


def extract_value(jobs=1, **options):
    if not Path("clip.wav").exists():
        write_audio(Path("clip.wav"))
    table = api.extract(audio="clip.wav", jobs=jobs, **{"features": "probe"} | options)
    return table.select_dtypes(np.float32).iloc[0, 0]


@pytest.fixture
def extractions(monkeypatch):
    """The arguments of each call of `extract_features` in this process."""
    calls = []
    extract_features = store.extract_features

    def record_call(*arguments):
        calls.append(arguments)
        return extract_features(*arguments)

    monkeypatch.setattr(store, "extract_features", record_call)
    return calls


def create_card(plugin):
    """Run `plugin`, and return the digests that a model would store, after a round trip through JSON."""
    component = plugin() if isinstance(plugin, type) else load_class(plugin)()
    track_plugins([component], Cache())
    track_job(component, lambda: component.extract(np.ones(4)))()
    return msgspec.json.decode(msgspec.json.encode(create_plugin_card(component)), type=PluginCard)


def load_class(plugin):
    """Load the file `plugin` as a new process would."""
    sys.modules.pop("serbench_plugin_probe", None)
    return load_catalogs([plugin]).featuresets["probe"]


def run_script(path):
    """Execute `path` as `__main__`, and return the value that it extracts."""
    return runpy.run_path(str(path), {"extract_value": extract_value}, "__main__")["result"]


@pytest.fixture
def probe_importer(monkeypatch):
    def import_module():
        monkeypatch.syspath_prepend("plugins")
        return importlib.import_module("probe")

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield import_module
    for name in ("probe", "helper"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("file", "header", "statement", "value"),
    [
        ("lib/util.py", "from lib.util import GAIN", "pass", "GAIN"),
        ("lib/util.py", "", "from lib import util", "util.GAIN"),
        ("helper.py", "", "import helper", "helper.GAIN"),
        ("helper.py", "helper = importlib.import_module('hel' + 'per')", "pass", "helper.GAIN"),
        ("lib/util.py", "sys.path.append(str(ROOT / 'lib')); import util; sys.path.pop()", "pass", "util.GAIN"),
        ("weights.npy", "WEIGHTS = np.load(ROOT / 'weights.npy')", "pass", "WEIGHTS"),
        ("weights.npy", "", "pass", "np.load('plugins/weights.npy')"),
        ("1.npy", "", "pass", "np.load(ROOT / (str(self.size) + '.npy'))"),
        ("1.npy", "load = functools.cache(lambda size: np.load(ROOT / f'{size}.npy'))", "pass", "load(self.size)"),
        ("data/gain.wav", "", "pass", "soundfile.read(ROOT / 'data' / 'gain.wav')[0][0]"),
        ("gain_1.wav", "", "pass", "soundfile.read(ROOT / f'gain_{self.size}.wav')[0][0]"),
        ("gain.wav", "AUDIO = soundfile.read(ROOT / 'gain.wav')", "pass", "AUDIO[0][0]"),
    ],
)
def test_changed_helper_or_data_file_is_extracted_again(extractions, file, header, statement, value):
    plugin = write_plugin(value, header, statement)
    for gain in (2, 3):
        write_value(file, gain)
        assert [extract_value(plugin=plugin) for _ in range(2)] == [gain, gain]
    assert len(extractions) == 2


def test_data_file_read_in_worker_enters_key():
    plugin = write_plugin("np.load(ROOT / f'{self.size}.npy')")
    for gain in (2, 3):
        write_value("1.npy", gain)
        assert extract_value(plugin=plugin, jobs=2) == gain


def test_classifier_data_file_enters_key_and_sources(corpus_manifest):
    write_tree(Path("plugins"), {"constant.py": CLASSIFIER})
    experiments = []
    for code, label in enumerate(["angry", "happy"]):
        write_value("code.txt", code)
        results = run_bench(corpus_manifest, plugin="plugins/constant.py", clf="constant", protocol="split")
        assert set(get_predictions(results).values()) == {label}
        experiments.append(results.experiment)
    assert find_edited_sources(experiments) == ["code.txt"]


def test_helpers_with_equal_names_stay_separate():
    plugin = write_plugin("helper.GAIN", statement="import helper")
    write_value("helper.py", 2)
    write_tree(Path("other"), {"helper.py": "GAIN = 3", "second.py": plugin.read_text().replace("Probe", "Second")})
    plugins = [plugin, "other/second.py"]
    assert [extract_value(plugin=plugins, features=name) for name in ("probe", "second")] == [2, 3]
    assert "helper" not in sys.modules


def test_import_statement_and_importlib_share_helper_module():
    write_tree(
        Path("plugins"),
        {"package/__init__.py": "GAINS = []", "package/two.py": "import package\npackage.GAINS.append(2)"},
    )
    plugin = write_plugin("package.GAINS[0]", "import package\nimportlib.import_module('package.two')")
    assert extract_value(plugin=plugin) == 2
    assert "package" not in sys.modules


def test_edited_constant_of_imported_module_is_extracted_again(probe_importer):
    write_plugin("GAIN", "GAIN = 2")
    module = probe_importer()
    assert extract_value(features=module.Probe) == 2
    write_plugin("GAIN", "GAIN = 3")
    assert extract_value(features=module.Probe) == 2  # as it is loaded
    assert extract_value(features=importlib.reload(module).Probe) == 3


@pytest.mark.parametrize("jobs", [1, 2])
def test_patched_variables_of_imported_module_are_used(probe_importer, jobs):
    write_value("helper.py", 2)
    write_plugin("helper.GAIN * SETTINGS['scale']", "import helper\nSETTINGS = {'scale': 1}")
    module = probe_importer()
    assert extract_value(features=module.Probe) == 2
    module.helper.GAIN, module.SETTINGS["scale"] = 3, 10
    assert extract_value(features=module.Probe, jobs=jobs) == 30


@pytest.mark.parametrize(
    ("header", "value"),
    [
        ("GAIN = {}", "GAIN"),
        ("def get_gain(): return {}", "get_gain()"),
        ("GAINS = np.full(3, {})\ndef get_gain(gains=GAINS): return gains[0]", "get_gain()"),
        ("class Settings:\n    gain = {}", "Settings.gain"),
        ("GAIN = {}\nMEMO = dict()", "MEMO.setdefault('gain', GAIN)"),
        ("LINE = np.polynomial.Polynomial([{}])", "LINE(0)"),
    ],
)
def test_script_is_cached_until_dependency_changes(extractions, header, value):
    footer = (
        "result = [extract_value(features=Probe) for _ in range(2)]\n"
        "from bench.plugins import hash_sources\nresult.append(hash_sources([Probe()]))\n"
    )
    results = []
    for gain, unrelated_code in [(2, ""), (2, "# a comment\nUNUSED = 1\n"), (3, "")]:
        script = write_plugin(value, unrelated_code + header.format(gain))
        script.write_text(script.read_text() + footer)
        results.append(run_script(script))
    assert [result[:2] for result in results] == [[2, 2], [2, 2], [3, 3]]
    assert len(extractions) == 2
    assert results[0][2] == results[1][2] != results[2][2]


def test_class_without_source_is_cached(extractions):
    source = write_plugin("GAIN").read_text()
    for gain in (2, 2, 3):
        namespace = {"__name__": "__main__", "__file__": "plugins/cell", "GAIN": gain}
        exec(source, namespace)
        assert extract_value(features=namespace["Probe"]) == gain
    assert len(extractions) == 2


def test_sources_keep_format_1_digest():
    plugin = write_plugin("GAIN", "from helper import GAIN\nimport lib.util")
    write_value("helper.py", 2)
    write_value("lib/util.py", 2)
    expected = hashlib.sha256(plugin.read_bytes() + b"\0GAIN = 2").hexdigest()[:12]
    before = hash_sources([load_catalogs([plugin]).featuresets["probe"]()])
    assert f"probe.py={expected}" in before
    write_value("lib/util.py", 3)
    assert hash_sources([load_catalogs([plugin]).featuresets["probe"]()]) != before


def test_model_refuses_only_changed_code_or_data(run_cli, corpus_manifest, clip_table):
    plugin = write_plugin("waveform.max() * GAIN * np.load(ROOT / 'weights.npy')", "from helper import GAIN")
    write_value("helper.py", 2)
    write_value("weights.npy", 2)
    clips = list(clip_table["file"][:4])
    model = api.train(
        corpus_manifest, features="probe", clf="ridge", plugin=plugin, jobs=1, out="model", **PLAIN_TRAINING
    )
    expected = model.predict(clips)
    shutil.move("plugins", "moved")
    moved = Path("moved/probe.py")
    moved.write_bytes(b"# a comment\r\n" + moved.read_bytes().replace(b"\n", b"\r\n"))
    assert api.load_model("model", plugin=moved).predict(clips).equals(expected)
    command = ("predict", "model", clips[0], "--plugin", "plugins/probe.py")
    for name, cause in [("helper.py", "its code"), ("weights.npy", "weights.npy")]:
        shutil.copytree("moved", "plugins", dirs_exist_ok=True)
        write_value(name, 3)
        status, _, errors = run_cli(*command)
        assert (status, cause in errors, "--allow-plugin-changes" in errors) == (2, True, True)
        assert run_cli(*command, "--allow-plugin-changes")[0] == 0
    assert len(api.load_model("model", plugin=plugin, allow_plugin_changes=True).predict(clips)) == 4
    with pytest.raises(api.InputError, match=r"weights\.npy has changed"):
        model.predict(clips)


def test_script_model_accepts_class_from_plugin_file(corpus_manifest):
    script = write_plugin("waveform.max() * GAIN", "GAIN = 2")
    call = (
        f"bench.train({str(corpus_manifest)!r}, features=Probe, clf='ridge', jobs=1, out='model', **{PLAIN_TRAINING})"
    )
    script.write_text(f"{script.read_text()}if __name__ == '__main__':\n    import bench\n    result = {call}\n")
    run_script(script)
    assert api.load_model("model", plugin=script).card.features == "probe"
    with pytest.raises(api.InputError, match="was edited"):
        api.load_model("model", plugin=write_plugin("waveform.max() * GAIN", "GAIN = 3"))


@pytest.mark.parametrize("import_statement", ["", "get_gain()"])
@pytest.mark.parametrize("is_reloaded", [False, True])
def test_replaced_file_that_plugin_created_is_input(extractions, import_statement, is_reloaded):
    plugin = write_plugin("get_gain()", LOAD_OR_CREATE + import_statement)
    assert [extract_value(plugin=plugin) for _ in range(2)] == [2, 2]
    assert len(extractions) == 1
    if is_reloaded:
        card = create_card(plugin)
        assert not find_change(card, load_class(plugin))
    write_value("gain.npy", 3)
    assert extract_value(plugin=plugin) == 3
    if is_reloaded:
        assert "gain.npy" in find_change(card, load_class(plugin))


def test_log_overwritten_at_import_is_not_input(extractions):
    header = "import uuid\nROOT.exists()\nLOG = ROOT / 'start.log'\nLOG.write_text(uuid.uuid4().hex)"
    plugin = write_plugin("len(LOG.name)", header)
    assert not find_change(create_card(plugin), load_class(plugin))
    for _ in range(2):
        load_class(plugin)
        extract_value(plugin=plugin)
    assert len(extractions) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
@pytest.mark.parametrize(
    ("name", "source", "arguments"),
    [
        ("tool.py", "if __name__ == '__main__':\n    print({})", "[sys.executable, '-S', ROOT / 'tool.py']"),
        ("extractor", "#!/bin/sh\necho {}", "[ROOT / 'extractor']"),
        ("extractor", "#!/bin/sh\necho {}", "'./extractor --quiet', shell=True, cwd=ROOT"),
    ],
)
def test_program_run_as_subprocess_is_input(extractions, name, source, arguments):
    plugin = write_plugin(f"int(subprocess.check_output({arguments}))", "import subprocess")
    cards = []
    for gain in (2, 3):
        plugin.with_name(name).write_text(source.format(gain))
        plugin.with_name(name).chmod(0o755)
        assert [extract_value(plugin=plugin) for _ in range(2)] == [gain, gain]
        cards.append(create_card(plugin))
    assert len(extractions) == 2
    assert list(cards[0].files) == ["{plugin}/" + name]
    assert name in find_change(cards[0], load_class(plugin))


@pytest.mark.parametrize(
    "header",
    ["def load_config(): return dict(gain={})\nconfig = load_config()", "config = dict()\nconfig['gain'] = {}"],
)
def test_script_configuration_is_not_mistaken_for_state(header):
    for gain in (2, 3):
        script = write_plugin("config['gain']", header.format(gain), "config.setdefault('floor', 1)")
        script.write_text(script.read_text() + "result = extract_value(features=Probe)\n")
        assert run_script(script) == gain


@pytest.mark.parametrize(
    ("value", "initial_file", "changed_file"),
    [
        ("np.load(ROOT / 'a.npy') if (ROOT / 'a.npy').exists() else 1", "a.npy", "a.npy"),
        ("np.load(ROOT / 'a.npy') if (ROOT / 'a.npy').exists() else 1", "other.npy", "a.npy"),
        ("sum(map(np.load, (ROOT / 'terms').iterdir()))", "terms/a.npy", "terms/b.npy"),
        ("int(max(ROOT.glob('epoch*.txt')).read_text())", "epoch1.txt", "epoch2.txt"),
    ],
)
def test_card_detects_added_or_deleted_file(value, initial_file, changed_file):
    plugin = write_plugin(value)
    write_value(initial_file, 2)
    card = create_card(plugin)
    write_value("unrelated.txt", 2)
    shutil.copytree("plugins", "moved", ignore=shutil.ignore_patterns("*.log"))
    assert not find_change(card, load_class(Path("moved/probe.py")))
    if changed_file == initial_file:
        plugin.with_name(changed_file).unlink()
    else:
        write_value(changed_file, 3)
    event = "deleted" if changed_file == initial_file else "added"
    assert f"{Path(changed_file)} was {event}" in find_change(card, load_class(plugin))


@pytest.mark.parametrize("name", ["GAIN", "OFFSET"])
def test_card_detects_constant_assigned_after_import(probe_importer, monkeypatch, name):
    write_value("helper.py", 2)
    plugin = write_plugin("helper.GAIN + OFFSET", "import helper\nOFFSET = 2")
    module = probe_importer()
    assert not find_change(create_card(module.Probe), load_class(plugin))
    monkeypatch.setattr(module.helper if name == "GAIN" else module, name, 3)
    card = create_card(module.Probe)
    assert not find_change(card, module.Probe)
    assert "assigned after its import" in find_change(card, load_class(plugin))


def test_card_ignores_values_that_depend_on_host(monkeypatch):
    header = "import os\nCORES = os.cpu_count()\nDEVICE = 'cpu'\nif CORES > 8:\n    DEVICE = 'cuda'"
    plugin = write_plugin("1", header, "print(CORES, DEVICE)")
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    card = create_card(plugin)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    assert not find_change(card, load_class(plugin))


def test_comment_in_plugin_is_not_another_version(corpus_manifest):
    plugin = write_plugin("waveform.max()")
    experiments = []
    for footer in ["", "# Copyright\n", "GAIN = 2\n"]:
        plugin.write_text(plugin.read_text() + footer)
        sources = hash_sources([load_class(plugin)()])
        experiments.append(dataclasses.replace(make_experiment(corpus=corpus_manifest), sources=sources))
    assert find_edited_sources(experiments[:2]) == []
    assert find_edited_sources(experiments[1:]) == ["probe.py"]
