"""Featuresets from frozen pretrained speech models, run by transformers. Only `layers=tuned` fits anything."""
