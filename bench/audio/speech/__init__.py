"""Voice activity detection: whether a clip has speech, and where a long recording has it."""
