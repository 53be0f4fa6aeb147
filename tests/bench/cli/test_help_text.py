import re
import shlex

import pytest

from bench.cli.help_text import EXAMPLES, OPTION_GROUPS
from bench.cli.parser import COMMANDS, parse_arguments
from bench.experiment.schema import COMMAND_OPTIONS


def read_help(command_name, capsys):
    with pytest.raises(SystemExit):
        parse_arguments(command_name, ["--help"])
    return capsys.readouterr().out


@pytest.mark.parametrize("option_name", COMMAND_OPTIONS["run"])
def test_run_option_is_in_one_group(option_name):
    titles = [title for title, option_names in OPTION_GROUPS.items() if option_name in option_names]
    assert len(titles) == 1, f"Add {option_name!r} to one of OPTION_GROUPS in bench/cli/help_text.py"


def test_run_help_lists_options_under_their_group(capsys):
    help_text = read_help("run", capsys)
    sections = dict(re.findall(r"(?ms)^([a-z ]+):\n(.*?)(?:\n\n|\Z)", help_text))
    assert help_text.startswith("usage: bench run [EXPERIMENT.toml] [OPTIONS]\n")
    assert "--test-conditions" in sections["robustness"]
    assert re.findall(r"--[\w-]+", sections["options"]) == ["--help"]
    assert "bench run --corpus RAVDESS" in sections["examples"]


@pytest.mark.parametrize("command_name", COMMANDS)
def test_examples_parse_and_are_shown(command_name, capsys):
    help_text = read_help(command_name, capsys)
    assert help_text.startswith(f"usage: bench {command_name}")
    for arguments in EXAMPLES.get(command_name, {}).values():
        parse_arguments(command_name, shlex.split(arguments))
        assert arguments in help_text
