"""Encoders that are fitted in each fold, as opposed to the frozen models in `featuresets.pretrained`."""
