"""The four stages of a run: plan, extract, fit, and build the results."""
