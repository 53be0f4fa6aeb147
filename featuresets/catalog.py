"""The featuresets by name."""

from benchcore.component import Component
from benchcore.errors import InputError, create_unknown_name_error
from benchcore.registry import Registry
from benchcore.spec import parse_spec
from featuresets.base import Featureset
from featuresets.fusion import FeatureBranch
from featuresets.learned.encoders import Encoder
from featuresets.tuning.parameters import TunedParameters, list_candidate_settings

FEATURESETS = Registry[Featureset](
    "featureset",
    {
        "mfcc": "featuresets.acoustic.cepstral:Mfcc",
        "lpcc": "featuresets.acoustic.cepstral:Lpcc",
        "rmfcc": "featuresets.acoustic.cepstral:Rmfcc",
        "logmel": "featuresets.acoustic.spectral:Logmel",
        "spectral": "featuresets.acoustic.spectral:Spectral",
        "voice": "featuresets.acoustic.voice:Voice",
        "is09": "featuresets.acoustic.smile.sets:Is09",
        "is10": "featuresets.acoustic.smile.sets:Is10",
        "compare": "featuresets.acoustic.smile.sets:Compare",
        "egemaps": "featuresets.acoustic.smile.sets:Egemaps",
        "metadata": "featuresets.metadata:Metadata",
        "whisper-tiny": "featuresets.pretrained.models:WhisperTiny",
        "whisper-base": "featuresets.pretrained.models:WhisperBase",
        "whisper-small": "featuresets.pretrained.models:WhisperSmall",
        "whisper-medium": "featuresets.pretrained.models:WhisperMedium",
        "whisper-large-v3": "featuresets.pretrained.models:WhisperLargeV3",
        "whisper-large-v3-turbo": "featuresets.pretrained.models:WhisperLargeV3Turbo",
        "wav2vec2": "featuresets.pretrained.models:Wav2vec2",
        "hf": "featuresets.pretrained.models:Pretrained",
    },
    "serbench.featuresets",
)
ENCODERS = Registry[Encoder](
    "suffix",
    {
        "autoencoder": "featuresets.learned.encoders:Autoencoder",
        "embedding": "featuresets.learned.encoders:Embedding",
        "gmm": "featuresets.learned.encoders:Gmm",
    },
)


def parse_features(spec: str, registry: Registry[Featureset] = FEATURESETS) -> tuple[FeatureBranch, ...]:
    """Return a branch for each term of a `spec` such as `rmfcc:order=12+is10`, with names from `registry`."""
    return tuple(create_branch(name, settings, registry) for name, settings in parse_spec(spec))


def create_branch(name: str, settings: dict[str, str], registry: Registry[Featureset]) -> FeatureBranch:
    """Return the branch for `name`: a featureset in `registry`, with an optional encoder suffix as in `mfcc-gmm`.

    Each of `settings` is assigned to the featureset if that has such a parameter, and otherwise to the encoder. A
    scalar parameter with several values is tuned.
    """
    all_settings = list_candidate_settings(name, list_branch_classes(name, registry), settings)
    candidates = tuple(_create_untuned_branch(name, settings | choice, registry) for choice in all_settings)
    if len(candidates) == 1:
        return candidates[0]
    tuner = TunedParameters(settings=tuple(all_settings), encoders=tuple(branch.encoder for branch in candidates))
    return FeatureBranch(name, candidates[0].featureset, tuner, candidates)


def list_branch_classes(name: str, registry: Registry[Featureset]) -> list[type[Component]]:
    """Return the class of the featureset that `name` refers to, and that of its encoder if it has a suffix."""
    return [cls for cls in _find_classes(name, registry) if cls]


def _find_classes(name: str, registry: Registry[Featureset]) -> tuple[type[Featureset], type[Encoder] | None]:
    if name.endswith((".csv", ".parquet", ".py")):
        option = "--plugin" if name.endswith(".py") else "--table"
        raise InputError(f"{name} is a file. Load it with {option}, and put the featureset's name in --features.")
    prefix, _, suffix = name.rpartition("-")
    has_suffix = name not in registry and (prefix in registry or suffix in ENCODERS)
    if not has_suffix:
        return registry[name], None
    if not prefix:
        raise InputError(f"{name} is a suffix. Append it to a featureset of frames, as in mfcc-{name}.")
    featureset_class, encoder_class = registry[prefix], ENCODERS[suffix]
    if featureset_class.output_type == "vector":
        raise InputError(f"{name}: -{suffix} needs frames, and {prefix} is one vector per clip. Try mfcc-{suffix}.")
    return featureset_class, encoder_class


def _create_untuned_branch(name: str, settings: dict[str, str], registry: Registry[Featureset]) -> FeatureBranch:
    featureset_class, encoder_class = _find_classes(name, registry)
    if not encoder_class:
        featureset = featureset_class.from_text(name, settings)
        return FeatureBranch(name, featureset, featureset.get_selector())
    valid_keys = [*featureset_class.get_parameters(), *encoder_class.get_parameters()]
    if encoder_class.recipes:
        valid_keys.append("recipe")
    if unknown_keys := [key for key in settings if key not in valid_keys]:
        raise create_unknown_name_error(f"{name} parameter", unknown_keys[0], valid_keys)
    featureset_settings = {key: value for key, value in settings.items() if key in featureset_class.get_parameters()}
    encoder_settings = {key: value for key, value in settings.items() if key not in featureset_settings}
    return FeatureBranch(
        name, featureset_class.from_text(name, featureset_settings), encoder_class.from_text(name, encoder_settings)
    )
