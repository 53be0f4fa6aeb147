"""The groups of features that --importance permutes, as a query of each fitted fold."""
