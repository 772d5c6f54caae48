"""Reads a German or English question into a `Query`, without a model.

`tokens` looks each word up in the `lexicon`, and `parser` makes a `ParsedQuestion` of them. `clauses` cuts that into
one clause for each condition, `subjects` joins a clause's names, and `query_builder` makes the query. `refusals` has
the questions that are declined although each of their words is known.
"""
