"""--dry-run: what a run would do, found without extracting, fitting or downloading."""
