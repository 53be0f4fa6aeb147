"""Printing results: a styled summary on a terminal, and Markdown to a pipe or a file."""

import sys
from collections.abc import Callable
from pathlib import Path

from bench.report.summary import Summary


def print_results(markdown: str, build_summary: Callable[[], Summary]) -> None:
    """Print the result of `build_summary` if standard output is a terminal, and otherwise `markdown`."""
    if sys.stdout.isatty():
        from bench.cli.rich_rendering import print_summary

        print_summary(build_summary())
    else:
        print(markdown)


def format_saved_message(directory: Path) -> str:
    """Return where results were saved. A terminal omits the protocol and the methods, so it is told their file."""
    message = f"Saved in {directory}"
    if not sys.stdout.isatty():
        return message
    has_page = (directory / "report.html").is_file()
    page_hint = "report.html has the figures" if has_page else "--report adds figures"
    return f"{message}\nresults.md adds the protocol and a methods paragraph; {page_hint}."
