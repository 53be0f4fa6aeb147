"""Benchmarks. Run them on an idle machine."""
