"""A module for each subcommand. Its handler, which `COMMANDS` names, takes the options and returns the exit status."""
