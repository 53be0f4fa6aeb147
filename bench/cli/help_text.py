"""The sections and examples of each command's `--help`."""

# Each option of `bench run` is in exactly one group, which a test checks.
OPTION_GROUPS = {
    "corpus": (
        *("corpus", "pattern", "column", "header", "audio_root", "reader"),
        *("speakers", "where", "keep", "similar_ids", "shared_ids"),
    ),
    "labels": ("target", "task", "classes", "raters", "min_agreement"),
    "features and classifiers": ("features", "clf", "table", "plugin", "normalize", "tuning", "tuning_scope", "sweep"),
    "folds and corpora": (
        "protocol",
        "stratify",
        "allow_speaker_overlap",
        "per_corpus",
        "auxiliary_corpus",
        "auxiliary_weight",
    ),
    "comparisons and analyses": ("baseline", "compare", "seed", "permutations", "importance", "learning_curve"),
    "screening": ("aggregate", "positive_class", "probabilities"),
    "robustness": ("test_conditions", "augment", "preprocess"),
    "output": ("out", "report", "overwrite", "dry_run"),
    "execution": ("jobs", "device", "precision", "cluster", "cache", "cache_limit"),
}

# For each command, the purpose and the arguments of each example.
EXAMPLES = {
    "run": {
        "Try it on synthetic speech": "",
        "Compare featuresets and classifiers, and draw the report": (
            "--corpus RAVDESS --features mfcc,is10 --clf svm,ridge --report"
        ),
        "See the work and the downloads first": "--corpus RAVDESS --features whisper-small --clf ridge --dry-run",
        "Compare on several corpora, with one test": "--corpus EMODB --corpus RAVDESS --per-corpus",
        "Read speakers and labels from file names": "--corpus recordings --pattern '{speaker}_{emotion}_*.wav'",
        "Check robustness to noise, telephones and rooms": "--corpus RAVDESS --test-conditions standard",
        "Screen people for a diagnosis": (
            "--corpus clinic.csv --target diagnosis --aggregate speaker --positive-class yes"
        ),
        "Repeat a saved run": "results/first/experiment.toml",
    },
    "info": {"Check how a corpus is read, before a run": "--corpus RAVDESS"},
    "extract": {"Write eGeMAPS features": "--corpus RAVDESS --features egemaps --out features.csv"},
    "report": {
        "Draw the report of a saved run": "results/first",
        "Join two runs in one table": "results/first results/second --out results/joined",
    },
    "train": {"Fit and save a model": "--corpus RAVDESS --features is10 --clf svm --out emotion.model"},
    "predict": {
        "Label each file in a directory": "emotion.model recordings",
        "Label each speech segment of a long recording": "emotion.model interview.wav --vad",
    },
    "evaluate": {"Score a model on another corpus": "emotion.model --corpus EMODB"},
    "export": {"Write the ONNX graph of a model": "emotion.model --out emotion.onnx"},
}


def format_examples(command_name: str) -> str:
    """Return the examples section of a command's `--help`, or "" if it has none."""
    lines = [
        f"  # {purpose}\n  bench {command_name} {arguments}".rstrip()
        for purpose, arguments in EXAMPLES.get(command_name, {}).items()
    ]
    return "\n".join(["examples:", *lines]) if lines else ""
