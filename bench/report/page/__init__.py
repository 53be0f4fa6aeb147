"""report.html. Only this package and `bench.report.plots` import matplotlib."""
