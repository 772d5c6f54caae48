"""Reads a German or English question into a `Query`, without a model."""
