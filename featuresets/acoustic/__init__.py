"""Featuresets by signal processing: Praat, librosa and openSMILE."""
