"""Lets the search list a pair's intentions, which lie above it."""

from functools import partial

from otel_novaberg.model.record import Pair
from otel_novaberg.runtime import Runtime
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.store.connection import Row


def searcher_of(runtime: Runtime) -> Searcher:
    return Searcher(runtime, partial(_intentions, runtime))


def _intentions(runtime: Runtime, pair: Pair) -> list[Row]:
    from otel_novaberg.reflection.rules import repository  # most searches need none of reflection

    rules = repository.visible(runtime.store, pair, repository.project_of(runtime, pair))
    fields = ("id", "text", "reason", "strength", "category", "evidence")
    return [{name: getattr(rule, name) for name in fields} for rule in rules if rule.active]
