"""Shadowed packages, read-only directories, and native libraries on other platforms (which are mocked)."""

import ast
import builtins
import locale
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import bench
from bench.shadowing import SIBLING_PACKAGES
from bench.storage import library_caches
from benchcore.file_access import PROJECT_PACKAGES
from classifiers.estimators.boosting import import_xgboost
from featuresets.acoustic.smile.binding import encode_path

ROOT = Path(bench.__file__).parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def run_python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def read_dependencies():
    project = PYPROJECT["project"]
    requirements = sum(project["optional-dependencies"].values(), project["dependencies"])
    return {re.split(r"[^\w-]", requirement)[0] for requirement in requirements}


@pytest.mark.parametrize("name", ["benchcore.py", "classifiers.py", "featuresets.py", "classifiers/__init__.py"])
def test_shadowing_module_is_reported(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).touch()
    (tmp_path / "script.py").write_text("import bench")
    shadowing = name.removesuffix("/__init__.py")
    errors = run_python("script.py").stderr
    assert f"{tmp_path / shadowing} shadows" in errors
    assert f"Rename it, for example to my_{shadowing}." in errors


def test_python_m_bench_loads_plugin_named_like_package():
    Path("classifiers.py").write_text("raise SystemExit('shadowed')")
    source = "import featuresets\nclass Loudness(featuresets.Featureset):\n    def extract(self, waveform): ..."
    Path("featuresets.py").write_text(source)
    process = run_python("-m", "bench", "list", "--plugin", "featuresets.py")
    assert (process.returncode, "loudness" in process.stdout) == (0, True), process.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="sets the XDG directories")
@pytest.mark.parametrize("is_writable", [False, True])
def test_library_caches_move_only_from_read_only_home(tmp_path, monkeypatch, is_writable):
    home = tmp_path / "home"
    if is_writable:
        home.mkdir()
    else:
        home.touch()  # not even root can create a directory below a file
    environment = {"XDG_CACHE_HOME": str(home / ".cache"), "XDG_CONFIG_HOME": str(home / ".config")}
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.delitem(sys.modules, "numba.core.config", raising=False)
    library_caches.redirect_library_caches(tmp_path / "cache")
    for variable in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR"):
        assert environment.get(variable, "").startswith(str(tmp_path / "cache")) != is_writable


def test_missing_libomp_on_mocked_macos_names_remedy(monkeypatch):
    def import_module(name, *arguments, original=builtins.__import__):
        if name == "xgboost":
            raise ValueError("libxgboost.dylib could not be loaded.\nLibrary not loaded: @rpath/libomp.dylib")
        return original(name, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(builtins, "__import__", import_module)
        with pytest.raises(bench.InputError, match=r"brew install libomp.*@rpath"):
            import_xgboost()


def test_opensmile_paths_use_ansi_code_page_on_mocked_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(locale, "getencoding", lambda: "cp1252")
        assert encode_path("C:\\José\\a.conf") == b"C:\\Jos\xe9\\a.conf"
        with pytest.raises(bench.InputError, match=r"Łukasz.*cp1252.*ASCII path"):
            encode_path("C:\\Łukasz\\a.conf")


def test_package_lists_cover_every_top_level_package():
    expected = {path.parent.name for path in ROOT.glob("*/__init__.py")} - {"speed"}
    tools = PYPROJECT["tool"]
    assert set(PROJECT_PACKAGES) == {"bench", *SIBLING_PACKAGES} == expected
    assert set(tools["hatch"]["build"]["targets"]["wheel"]["packages"]) == expected
    assert set(tools["importlinter"]["root_packages"]) == expected
    assert set(tools["mypy"]["files"]) >= expected


def test_no_dependency_overwrites_xgboost():
    assert read_dependencies() & {"xgboost", "xgboost-cpu"} == {"xgboost"}


def test_every_imported_library_is_declared():
    modules = set()
    for path in (path for package in PROJECT_PACKAGES for path in (ROOT / package).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    declared, installed = read_dependencies(), packages_distributions()
    undeclared = []
    for module in modules - sys.stdlib_module_names - set(PROJECT_PACKAGES):
        names = {name.lower().replace("_", "-") for name in installed.get(module, [])}
        if names and not declared & {module, *names}:
            undeclared.append(module)
    assert undeclared == []
