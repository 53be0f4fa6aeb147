"""The suites that need the `deep` extra."""
