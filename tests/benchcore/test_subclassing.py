from pathlib import Path

import pytest
from support import run_bench, synthesize_vowel

from bench import InputError
from classifiers import Classifier
from featuresets import Featureset
from featuresets.acoustic.cepstral import Mfcc, Rmfcc
from featuresets.pretrained.models import Pretrained


def define_class(base, annotations=None, **attributes):
    return type("Custom", (base,), {"__annotations__": annotations or {}, **attributes})


def test_assignment_overrides_inherited_default():
    class Mfcc20(Mfcc):
        coefficients = 20
        floor: float = 0.5

    class Derived(Mfcc20):
        pass

    assert Derived().extract(synthesize_vowel(seconds=0.2)).shape[1] == 20
    assert Mfcc20().get_settings() == {"coefficients": "20", "floor": "0.5"}
    assert Mfcc20.from_text("mfcc20", {"coefficients": "5"}).coefficients == 5
    assert Mfcc().coefficients == 13


def test_mixin_overrides_inherited_default():
    class LowOrder:
        order = 8

    class Custom(LowOrder, Rmfcc):
        pass

    assert Custom().order == 8


def test_overriding_default_is_validated():
    with pytest.raises(InputError, match=r"Custom.coefficients = 40 is not valid.*27"):
        define_class(Mfcc, coefficients=40)


@pytest.mark.parametrize(
    ("base", "name", "default"),
    [
        (Classifier, "estimate_memory", 3),
        (Classifier, "build_model", "small"),
        (Classifier, "input_type", "frames"),
        (Classifier, "cost", 1.0),
        (Featureset, "columns", 3),
        (Featureset, "get_settings", "a"),
        (Featureset, "output_type", "frames"),
        (Featureset, "hop", 160),
        (Featureset, "rate", 0.5),
    ],
)
def test_reserved_parameter_name_is_refused(base, name, default):
    with pytest.raises(InputError, match=f"reserves the name '{name}'"):
        define_class(base, {name: type(default)}, **{name: default})


def test_constant_shadowing_method_is_refused():
    with pytest.raises(InputError, match="reserves the name 'estimator'"):
        define_class(Classifier, estimator="small")


@pytest.mark.parametrize("base", [Classifier, Featureset])
def test_every_public_base_attribute_is_reserved(base):
    for name in dir(base):
        if not name.startswith("_"):
            with pytest.raises(InputError, match=f"reserves the name '{name}'"):
                define_class(base, {name: str}, **{name: "text"})


@pytest.mark.parametrize("base", [Classifier, Featureset])
@pytest.mark.parametrize("name", ["model", "memory", "settings", "summary", "source", "gives", "takes"])
def test_common_parameter_name_is_not_reserved(base, name):
    cls = define_class(base, {name: str}, **{name: "default"})
    assert cls.from_text("custom", {name: "value"}).get_settings() == {name: "value"}


def test_model_and_memory_parameters_reach_plugin_estimator(corpus_manifest):
    Path("constant.py").write_text(
        "from classifiers import Classifier\n"
        "from sklearn.dummy import DummyClassifier\n"
        "class Constant(Classifier):\n"
        "    model: str = 'uniform'\n"
        "    memory: int = 0\n"
        "    def estimator(self, context):\n"
        "        return DummyClassifier(strategy=self.model, constant=self.memory)\n"
    )
    results = run_bench(corpus_manifest, plugin="constant.py", clf="constant:model=constant:memory=1", protocol="split")
    assert set(results.predictions["predicted"]) == {results.record.classes[1]}


def test_compatible_attribute_names_are_accepted():
    assert define_class(Pretrained, model="some/checkpoint")().model == "some/checkpoint"
    assert define_class(Featureset, {"model": str}, model="a")(model="b").model == "b"
    assert define_class(Featureset, {"rate": int}, rate=8000)().rate == 8000
    assert define_class(Featureset, grid=(100, 200))().grid == (100, 200)


def test_featureset_grid_is_refused():
    with pytest.raises(InputError, match="only a classifier's grid is tuned"):
        define_class(Mfcc, grid={"coefficients": [8, 13]})
