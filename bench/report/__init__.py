"""Tables, text and figures that are rendered from a run's predictions."""
