"""Options that cannot be combined. They are refused before any corpus is read."""

from bench.experiment.schema import Experiment, format_flag
from benchcore.errors import InputError

MULTI_CORPUS_PROTOCOLS = ("cross", "matrix")
# Each assumes one prediction for each clip, and the matrix has one for each training corpus.
MATRIX_CONFLICTS = ("aggregate", "permutations", "test_conditions", "auxiliary_corpus", "learning_curve", "importance")
SINGLE_SEED_OPTIONS = ("permutations",)


class InapplicableOptionError(InputError):
    """An option is meant for another kind of corpus. A study omits it for this one."""

    def __init__(self, option_name: str, corpus_name: str, message: str = "") -> None:
        super().__init__(message or f"{format_flag(option_name)} does not apply to {corpus_name}. Omit it.")
        self.option_name = option_name


def check_conflicts(experiment: Experiment) -> None:
    """Raise InputError if two options of `experiment` exclude each other."""
    if experiment.min_agreement and experiment.task == "regression":
        raise InputError("--min-agreement applies to votes for classes, and --task regression averages. Omit it.")
    if experiment.baseline and experiment.compare:
        raise InputError("--baseline and --compare each define the comparisons to correct for. Omit one of them.")
    for name in SINGLE_SEED_OPTIONS:
        if len(experiment.seeds) > 1 and getattr(experiment, name):
            raise InputError(
                f"{format_flag(name)} refits the folds under one seed, and --seed has {len(experiment.seeds)}. "
                "Run them separately."
            )
    protocol = experiment.protocol.strip()
    is_multi_corpus = protocol in MULTI_CORPUS_PROTOCOLS
    if is_multi_corpus and experiment.per_corpus:
        raise InputError(
            f"--per-corpus runs each corpus alone, and --protocol {protocol} joins them. Omit one of them."
        )
    if (is_multi_corpus or experiment.per_corpus) and len(experiment.corpus) < 2:
        option = f"--protocol {protocol}" if is_multi_corpus else "--per-corpus"
        raise InputError(f"{option} requires at least 2 corpora, got 1. Give --corpus two or more times.")
    if experiment.per_corpus and experiment.speakers and experiment.shared_ids != "same":
        raise InputError(
            "Under --per-corpus, a row of --speakers is joined to every corpus that has its id. If an id denotes one "
            "person in all of them, add --shared-ids same; otherwise put the details in each corpus's manifest."
        )
    for name in MATRIX_CONFLICTS:
        if protocol == "matrix" and getattr(experiment, name):
            raise InputError(
                f"--protocol matrix tests each clip several times, so it cannot be combined with {format_flag(name)}. "
                "Omit that, or use --protocol cross."
            )
