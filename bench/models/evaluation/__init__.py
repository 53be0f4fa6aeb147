"""`bench evaluate`: the scores of a saved model on a labelled corpus, as the results of a run with one fold."""
