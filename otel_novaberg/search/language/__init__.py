"""Reads a German or English question into a `Query`, without a model.

`tokens` looks each word up in the `lexicon`, `parser` makes a `ParsedQuestion` of them, and `query_builder` the query.
"""
