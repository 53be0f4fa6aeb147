"""The `bench` command. It imports a subcommand's module only after its arguments are parsed."""

import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from bench.cli.parser import COMMANDS, format_overview, parse_arguments
from bench.cli.streams import guard_standard_streams
from bench.execution.resources import keep_freed_memory, reduce_garbage_collections
from benchcore.errors import InputError, format_error


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line `arguments`, by default those of the process.

    Returns:
        The exit status: 0 on success, 1 if a cell failed, 2 for invalid input, options or output, 130 after an
        interrupt, and 141 if standard output is a closed pipe.
    """
    if arguments is None:  # the command owns the process, unlike a caller in Python
        keep_freed_memory()
        reduce_garbage_collections()
        arguments = sys.argv[1:]
    command_name, *command_arguments = arguments or ["--help"]
    with guard_standard_streams() as stdout:
        status = _run_command(command_name, command_arguments)
        stdout.flush()
        if isinstance(stdout.error, BrokenPipeError):  # as when piped into `head`
            return status or 141
        if stdout.error:
            print(f"Standard output cannot be written: {stdout.error.strerror}. Redirect it.", file=sys.stderr)
            return 2
    return status


def _run_command(command_name: str, arguments: Sequence[str]) -> int:
    try:
        if command_name in ("-h", "--help"):
            print(format_overview())
            return 0
        if command_name == "--version":
            from importlib.metadata import version

            print(f"serbench {version('serbench')}")
            return 0
        options = parse_arguments(command_name, arguments)
        handler = resolve_name(f"bench.cli.commands.{command_name}:{COMMANDS[command_name].handler_name}")
        return handler(**options)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. Finished work is in the cache: the same command resumes.", file=sys.stderr)
        return 130
    except MemoryError as error:
        print(format_error(error), file=sys.stderr)
        return 2
