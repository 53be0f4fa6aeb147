"""The audio that a model predicts for, as features: from paths or from memory, whole or in segments."""
