"""The subcommands, and the parser of their arguments."""

import argparse
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, NoReturn

from bench.cli.help_text import OPTION_GROUPS, format_examples
from bench.experiment.schema import COMMAND_OPTIONS, OPTION_TYPES, OPTIONS, StringTuple, format_flag
from benchcore.component import format_value
from benchcore.errors import InputError, create_unknown_name_error

FILE_ARGUMENT = {"nargs": "?", "metavar": "EXPERIMENT.toml", "help": "options in a file; those given here override it"}
AUDIO_ARGUMENT = {"nargs": "*", "metavar": "AUDIO", "help": "audio files, or directories of them"}
MODEL_ARGUMENT = {"metavar": "MODEL", "help": "a file that `bench train` wrote"}
PLUGIN_CHANGES_ARGUMENT = {"action": "store_true", "help": "accept a plugin edited since training"}
OVERWRITE_ARGUMENT = {"action": "store_true", "help": "let --out replace what is there"}
MAX_UNGROUPED_OPTION_COUNT = 10


class Command(NamedTuple):
    handler_name: str  # a function in bench/cli/commands/COMMAND.py
    summary: str
    option_names: Sequence[str]  # the fields of Experiment that it accepts
    arguments: dict[str, dict[str, Any]]  # keywords of `add_argument`, for what it adds or overrides


COMMANDS = {
    "run": Command(
        "run_benchmark",
        "score featuresets and classifiers on held-out speakers",
        COMMAND_OPTIONS["run"],
        {"file": FILE_ARGUMENT},
    ),
    "list": Command(
        "list_components",
        "show the featuresets, classifiers and corpus readers, with their parameters",
        ["plugin"],
        {},
    ),
    "info": Command(
        "print_description",
        "describe a corpus, and audit it for what could inflate a score",
        COMMAND_OPTIONS["info"],
        {},
    ),
    "extract": Command(
        "export_features",
        "write the features of a corpus, or of audio files, as named columns",
        COMMAND_OPTIONS["extract"],
        {
            "audio": AUDIO_ARGUMENT,
            "--features": {"action": "append", "metavar": "LIST", "help": "featuresets (default: is10)"},
            "--out": {"required": True, "metavar": "FILE", "help": "a .csv, .parquet or .json file"},
            "--overwrite": OVERWRITE_ARGUMENT,
        },
    ),
    "report": Command(
        "write_report",
        "make the tables and the page again from saved runs, or join several runs",
        ["baseline"],
        {
            "directories": {"nargs": "+", "metavar": "DIR", "help": "directories that `bench run` wrote"},
            "--out": {"metavar": "DIR", "help": "default: the run's own directory, or a new one for several"},
            "--overwrite": OVERWRITE_ARGUMENT,
        },
    ),
    "train": Command(
        "train_and_save_model",
        "fit one featureset and one classifier on a whole corpus, and save the model",
        COMMAND_OPTIONS["train"],
        {
            "file": FILE_ARGUMENT,
            "--features": {"metavar": "NAME", "help": "a featureset or a fusion (default: is10)"},
            "--clf": {"metavar": "NAME", "help": "a classifier (default: svm)"},
            "--preprocess": {"action": "append", "metavar": "LIST", "help": "steps, or none (default: trim,loudness)"},
            "--augment": {"action": "append", "metavar": "LIST", "help": "transforms, or none (default: standard)"},
            "--allow-speaker-overlap": {"action": "store_true", "help": "also train on clips of unknown speakers"},
            "--out": {"required": True, "metavar": "MODEL", "help": "the model's file"},
            "--overwrite": OVERWRITE_ARGUMENT,
        },
    ),
    "predict": Command(
        "predict_labels",
        "give labels and probabilities, or values, for audio",
        [*COMMAND_OPTIONS["predict"], "plugin"],
        {
            "model": MODEL_ARGUMENT,
            "audio": AUDIO_ARGUMENT,
            "--corpus": {"metavar": "PATH", "help": "a corpus or a manifest, instead of AUDIO"},
            "--window": {"type": float, "metavar": "SECONDS", "help": "score each recording in windows of this length"},
            "--hop": {"type": float, "metavar": "SECONDS", "help": "the step between windows (default: their length)"},
            "--vad": {"action": "store_true", "help": "detect the speech in each recording, and score each segment"},
            "--keep-non-speech": {"action": "store_true", "help": "also score audio without speech, such as laughs"},
            "--report": {"action": "store_true", "help": "draw the timeline: timeline.html, or --out with .html"},
            "--one-speaker": {
                "action": "store_true",
                "help": "all clips are by one person; for --normalize speaker and --aggregate",
            },
            "--allow-plugin-changes": PLUGIN_CHANGES_ARGUMENT,
            "--format": {"choices": ["table", "csv", "json"], "help": "what is printed (default: table)"},
            "--out": {"metavar": "FILE", "help": "write a .csv, .parquet or .json file instead"},
            "--overwrite": OVERWRITE_ARGUMENT,
        },
    ),
    "evaluate": Command(
        "evaluate_saved_model",
        "score a saved model on labelled audio that it was not trained on",
        COMMAND_OPTIONS["evaluate"],
        {
            "model": MODEL_ARGUMENT,
            "--corpus": {"action": "append", "required": True, "metavar": "PATH", "help": "a corpus or a manifest"},
            "--target": {"action": "append", "metavar": "COLUMNS", "help": "the labels (default: the model's columns)"},
            "--classes": {"action": "append", "metavar": "LIST", "help": "labels to keep and pair, as happy+joy,sad"},
            "--allow-speaker-overlap": {"action": "store_true", "help": "also score clips of unknown speakers"},
            "--allow-plugin-changes": PLUGIN_CHANGES_ARGUMENT,
        },
    ),
    "export": Command(
        "export_onnx_file",
        "write a saved model as one ONNX file, which runs without serbench",
        ["plugin"],
        {
            "model": MODEL_ARGUMENT,
            "--allow-plugin-changes": PLUGIN_CHANGES_ARGUMENT,
            "--out": {"required": True, "metavar": "FILE.onnx", "help": "the file to write"},
            "--overwrite": OVERWRITE_ARGUMENT,
        },
    ),
    "cache": Command(
        "manage_cache",
        "show the size of the cache by featureset, or reduce it",
        ["cache", "cache_limit"],
        {"--clear": {"action": "store_true", "help": "empty it"}},
    ),
}


class ArgumentParser(argparse.ArgumentParser):
    """Raises InputError for a usage error, instead of exiting."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. `{self.prog} --help` shows the usage.")


def format_overview() -> str:
    """Return the text of `bench --help`."""
    lines = [
        "usage: bench COMMAND ...",
        "",
        "Find out which speech emotion features and classifiers really work.",
        "",
        *(f"  {name:9}{command.summary}" for name, command in COMMANDS.items()),
        "",
        "`bench COMMAND --help` shows a command's options.",
    ]
    return "\n".join(lines)


def parse_arguments(command_name: str, arguments: Sequence[str]) -> dict[str, Any]:
    """Return the options that `arguments` give to a subcommand, without defaults. Raises InputError."""
    if command_name not in COMMANDS:
        raise create_unknown_name_error("command", command_name, COMMANDS)
    command = COMMANDS[command_name]
    definitions = {format_flag(name): _build_argument_definition(name) for name in command.option_names}
    definitions |= command.arguments
    parser = _build_parser(command_name, definitions)
    flags = [name for name in definitions if name.startswith("--")]
    for argument in arguments:
        flag = argument.partition("=")[0]
        if flag.startswith("--") and flag not in (*flags, "--help", "--"):
            raise create_unknown_name_error("option", flag, flags, f"`bench {command_name} --help` shows them all.")
    return vars(parser.parse_intermixed_args(arguments))


def _build_parser(command_name: str, definitions: Mapping[str, dict[str, Any]]) -> ArgumentParser:
    """Return a subcommand's parser. `definitions` has the keywords of `add_argument` for each argument."""
    parser = ArgumentParser(
        f"bench {command_name}",
        description=COMMANDS[command_name].summary,
        epilog=format_examples(command_name),
        formatter_class=partial(argparse.RawDescriptionHelpFormatter, max_help_position=30),
        allow_abbrev=False,
        argument_default=argparse.SUPPRESS,
    )
    is_grouped = len(definitions) > MAX_UNGROUPED_OPTION_COUNT
    groups = OPTION_GROUPS if is_grouped else {}
    ungrouped_definitions = dict(definitions)
    for title, option_names in groups.items():
        group = parser.add_argument_group(title)  # argparse omits an empty group
        for flag in map(format_flag, option_names):
            if flag in definitions:
                group.add_argument(flag, **ungrouped_definitions.pop(flag))
    for name, definition in ungrouped_definitions.items():
        parser.add_argument(name, **definition)
    if is_grouped:
        parser.usage = _format_short_usage(definitions)
    return parser


def _format_short_usage(definitions: Mapping[str, dict[str, Any]]) -> str:
    """Return a usage line that names only the positional arguments and the required options."""
    words = ["%(prog)s"]
    for name, definition in definitions.items():
        if not name.startswith("--"):
            template = {"?": "[{}]", "*": "[{} ...]"}.get(definition.get("nargs", ""), "{}")
            words.append(template.format(definition["metavar"]))
        elif definition.get("required"):
            words += [name, definition["metavar"]]
    return " ".join([*words, "[OPTIONS]"])


def _build_argument_definition(option_name: str) -> dict[str, Any]:
    """Return the keywords of `add_argument` for a field of Experiment."""
    field, option_type = OPTIONS[option_name], OPTION_TYPES[option_name]
    help_text = field.metadata["help"]
    if option_type is bool:
        return {"action": "store_true", "help": help_text}
    default = format_value(field.default).replace("/", ",")
    if default and "default" not in help_text:
        help_text += f" (default: {default})"
    action = "append" if option_type == StringTuple else "store"
    return {"action": action, "metavar": field.metadata["metavar"], "help": help_text}
