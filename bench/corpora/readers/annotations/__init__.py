"""Readers of the annotation files that lie beside long recordings."""
