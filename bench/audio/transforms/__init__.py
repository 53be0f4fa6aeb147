"""The seeded waveform transforms that `--augment` and `--test-conditions` share."""
