"""The options of a command, and the TOML file that stores them."""
