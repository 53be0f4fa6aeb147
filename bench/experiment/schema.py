"""The options of an experiment: their types, defaults and help texts, and the commands that accept them."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_type_hints

from msgspec import Meta

StringTuple = tuple[str, ...]
Seed = Annotated[int, Meta(ge=0, lt=2**31)]


def declare_option(default: Any, metavar: str, help_text: str, *, is_stored: bool = True, is_path: bool = False) -> Any:
    """Return the dataclass field of an option.

    Args:
        default: The value if the option is not given.
        metavar: The placeholder for its value in `--help`.
        help_text: Its description in `--help`.
        is_stored: It can change a score, so a run's experiment file records it.
        is_path: In an experiment file, it is relative to that file.
    """
    metadata = {"metavar": metavar, "help": help_text, "is_stored": is_stored, "is_path": is_path}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """The validated options of a command. `make_experiment` builds one."""

    corpus: StringTuple = declare_option(
        ("demo",), "PATH", "a directory as downloaded, a manifest or audb:NAME; may be repeated", is_path=True
    )
    pattern: str = declare_option("", "TEXT", "how to read file names, as '{speaker}_{emotion}_*.wav'")
    column: StringTuple = declare_option((), "ROLE=NAME", "a manifest's name for a column, as speaker=Actor")
    audio_root: str = declare_option("", "DIR", "the directory that a manifest's paths start from", is_path=True)
    header: StringTuple = declare_option(
        (), "NAMES", "the column names of a manifest that has no header row, as file,emotion"
    )
    reader: str = declare_option("", "NAME", "the directory's layout and its parameters (default: recognised)")
    speakers: str = declare_option(
        "", "FILE", "a sheet with a row for each speaker, whose columns are added to their clips", is_path=True
    )
    raters: StringTuple = declare_option(
        (), "COLUMNS", "a label's column for each rater, as anna,ben or 'valence=a*_V' (default: named as rater1)"
    )
    min_agreement: Annotated[float, Meta(ge=0, le=1)] = declare_option(
        0.0, "FRACTION", "use only clips on whose label this fraction of their raters agrees, as 0.67"
    )
    where: StringTuple = declare_option(
        (), "COLUMN=VALUE", "use only these clips, as kind=improvised or language=da/en"
    )
    keep: StringTuple = declare_option(
        (), "COLUMN=VALUE", "read a value that looks missing or mistyped as written, as emotion=NA or speaker=NA"
    )
    similar_ids: Literal["", "same", "different"] = declare_option(
        "",
        "WHICH",
        "whether speaker ids such as 03 and 3.0 are the same person or different people; "
        "different also confirms ids that have one clip each",
    )
    shared_ids: Literal["", "same", "different"] = declare_option(
        "", "WHICH", "whether a speaker id that several corpora share is the same person or different people"
    )
    features: StringTuple = declare_option(
        ("rmfcc", "is10"), "LIST", "commas compare, + fuses, :key=value sets a parameter"
    )
    clf: StringTuple = declare_option(("svm",), "LIST", "classifiers, in the same grammar")
    sweep: StringTuple = declare_option(
        (), "KEY=VALUES", "a row for each value of a featureset's or classifier's parameter, as order=8/12/16"
    )
    target: StringTuple = declare_option(
        (), "COLUMNS", "the label column (default: emotion); several binary ones are multi-label"
    )
    task: Literal["classification", "regression"] = declare_option(
        "classification", "TASK", "classification or regression"
    )
    classes: StringTuple = declare_option((), "LIST", "labels to keep and merge, as angry,happy+excited,neutral,sad")
    protocol: str = declare_option(
        "loso", "NAME", "loso, kfold:K, holdout:FRACTION, group:COLUMN, split, cross or matrix"
    )
    per_corpus: bool = declare_option(False, "", "run each --corpus on its own, and compare the cells across them")
    auxiliary_corpus: StringTuple = declare_option(
        (), "PATH", "also train on this corpus's clips of the same labels; may be repeated", is_path=True
    )
    auxiliary_weight: str = declare_option(
        "", "WEIGHTS", "of an auxiliary clip; each fold selects one (default: 0/0.03/0.1/0.3)"
    )
    stratify: Literal["auto", "none"] = declare_option(
        "auto", "HOW", "auto: balance the classes between speaker folds, inner ones too; none: ignore the labels"
    )
    tuning: Literal["steady", "best"] = declare_option(
        "steady", "HOW", "of ridge and layers=tuned; steady: suits few speakers; best: the highest inner score"
    )
    tuning_scope: Literal["auto", "fold", "block"] = declare_option(
        "auto", "WHERE", "fold: tune in every fold; block: once for each tenth of the folds; auto: block for many folds"
    )
    allow_speaker_overlap: bool = declare_option(False, "", "accept a speaker on both sides, and mark the table")
    normalize: Literal["train", "speaker"] = declare_option(
        "train", "HOW", "train: by the training speakers; speaker: each by their own unlabelled audio"
    )
    preprocess: StringTuple = declare_option(
        (), "LIST", "before any featureset, trim: cut the pauses at both ends; loudness: normalise the speech level"
    )
    augment: StringTuple = declare_option(
        (), "LIST", "train on augmented copies of the clips too, as standard or speed,reverb:rt60=0.8"
    )
    test_conditions: StringTuple = declare_option(
        (), "LIST", "also score degraded copies of the test clips, as standard or telephone,noise:snr=0/10/20"
    )
    plugin: StringTuple = declare_option(
        (), "FILE.py", "load featuresets and classifiers from a file; may be repeated", is_path=True
    )
    table: StringTuple = declare_option(
        (), "FILE", "a CSV, Parquet or ARFF file of features, which --features names by its stem", is_path=True
    )
    probabilities: bool = declare_option(False, "", "also save each class's calibrated probability")
    aggregate: str = declare_option(
        "", "COLUMN", "one prediction and one weight for each group of clips, as speaker or speaker+session"
    )
    positive_class: str = declare_option("", "LABEL", "also give this class's sensitivity, specificity and ROC AUC")
    permutations: Annotated[int, Meta(ge=0)] = declare_option(
        0, "N", "test each score against N refits on permuted labels, as 999"
    )
    learning_curve: bool = declare_option(False, "", "also score each cell by the number of training speakers")
    baseline: str = declare_option(
        "", "CELL", "what the others are compared with, as is10 or 'is10 x svm' (default: the best)"
    )
    compare: StringTuple = declare_option(
        (), "'A vs B'", "a planned comparison of cells, featuresets or classifiers; may be repeated"
    )
    seed: Seed | tuple[Seed, ...] = declare_option(
        0, "N", "the seed of every random choice; several, as 0,1,2, give the mean and the spread"
    )
    importance: bool = declare_option(False, "", "also measure which groups of features carry each score")
    precision: Literal["auto", "float32", "int8"] = declare_option(
        "auto", "NAME", "of networks: auto (the fastest float type), float32, or int8 for pretrained encoders on a CPU"
    )
    device: Literal["auto", "cpu", "cuda"] = declare_option(
        "auto", "NAME", "of networks: auto, cpu or cuda", is_stored=False
    )
    out: str = declare_option(
        "", "DIR", "where the results go (default: a new one under results/)", is_stored=False, is_path=True
    )
    report: bool = declare_option(False, "", "also draw report.html and its figures", is_stored=False)
    overwrite: bool = declare_option(False, "", "let --out replace another run's results", is_stored=False)
    dry_run: bool = declare_option(
        False, "", "only show the clips, folds, cells and downloads, and what is cached", is_stored=False
    )
    jobs: Annotated[int, Meta(ge=0)] = declare_option(0, "N", "worker processes (default: every core)", is_stored=False)
    cluster: str = declare_option("", "ADDRESS", "run the jobs on this Dask scheduler", is_stored=False)
    cache: str = declare_option(
        "", "DIR", "the cache (default: BENCH_CACHE, or the user cache)", is_stored=False, is_path=True
    )
    cache_limit: str = declare_option(
        "", "SIZE", "the cache's size limit, as 500MB or none (default: BENCH_CACHE_LIMIT, or 20GB)", is_stored=False
    )
    model: str = declare_option("", "", "", is_path=True)  # that `bench evaluate` scored, instead of fitting
    # Digests from the run that wrote the experiment file: of the data, of the folds, and of each plugin and table.
    digest: str = declare_option("", "", "")
    fold_digest: str = declare_option("", "", "")
    sources: StringTuple = declare_option((), "", "")  # NAME=SCHEME:DIGEST

    @property
    def seeds(self) -> tuple[int, ...]:
        """The values of `seed`, in ascending order."""
        return self.seed if isinstance(self.seed, tuple) else (self.seed,)

    @property
    def first_seed(self) -> int:
        """The seed of one repetition of a run, which has no other."""
        return self.seeds[0]

    @property
    def needs_probabilities(self) -> bool:
        """Whether the classifiers are calibrated in each fold."""
        return self.task == "classification" and bool(self.probabilities or self.aggregate or self.positive_class)


OPTIONS = {field.name: field for field in dataclasses.fields(Experiment)}
OPTION_TYPES = get_type_hints(Experiment, include_extras=True)
PATH_OPTIONS = tuple(name for name, field in OPTIONS.items() if field.metadata["is_path"])
STORED_OPTIONS = tuple(name for name, field in OPTIONS.items() if field.metadata["is_stored"])
TRANSFORM_OPTIONS = ("augment", "test_conditions")  # their values may contain :directory=PATH
DIGEST_OPTIONS = ("digest", "fold_digest", "sources")
CORPUS_OPTIONS = (
    "corpus",
    "pattern",
    "column",
    "header",
    "audio_root",
    "reader",
    "speakers",
    "raters",
    "min_agreement",
    "where",
    "keep",
    "similar_ids",
    "shared_ids",
)
LABEL_OPTIONS = ("target", "task", "classes")
COMPONENT_OPTIONS = ("plugin", "precision", "device")
EXECUTION_OPTIONS = ("jobs", "cluster", "cache", "cache_limit")
COMMAND_OPTIONS = {
    "run": tuple(name for name in OPTIONS if name not in ("model", *DIGEST_OPTIONS)),
    "info": (*CORPUS_OPTIONS, *LABEL_OPTIONS, *EXECUTION_OPTIONS),
    "extract": (*CORPUS_OPTIONS, "features", "preprocess", *COMPONENT_OPTIONS, *EXECUTION_OPTIONS),
    "train": (
        *CORPUS_OPTIONS,
        "features",
        "clf",
        *LABEL_OPTIONS,
        "auxiliary_corpus",
        "auxiliary_weight",
        "aggregate",
        "stratify",
        "tuning",
        "allow_speaker_overlap",
        "normalize",
        "preprocess",
        "augment",
        "seed",
        *COMPONENT_OPTIONS,
        "out",
        "overwrite",
        *EXECUTION_OPTIONS,
    ),
    "evaluate": (
        *CORPUS_OPTIONS,
        "target",
        "classes",
        "allow_speaker_overlap",
        "test_conditions",
        "aggregate",
        "positive_class",
        "seed",
        "plugin",
        "device",
        "out",
        "report",
        "overwrite",
        *EXECUTION_OPTIONS,
    ),
    "predict": (*CORPUS_OPTIONS, "aggregate", "device", *EXECUTION_OPTIONS),
}


def format_flag(option_name: str) -> str:
    """Return the command-line flag of an option, such as `--audio-root` for `audio_root`."""
    return "--" + option_name.replace("_", "-")
