"""Builds a searcher that can list a pair's intentions, as the search layer may not import reflection."""

from functools import partial

from otel_novaberg.model.record import Pair
from otel_novaberg.runtime import Runtime
from otel_novaberg.search.searcher import Searcher
from otel_novaberg.store.connection import Row


def searcher_of(runtime: Runtime) -> Searcher:
    return Searcher(runtime, partial(_intentions, runtime))


def _intentions(runtime: Runtime, pair: Pair) -> list[Row]:
    from otel_novaberg.reflection.rules import repository  # most searches need none of reflection
    from otel_novaberg.reflection.wording import left_out, precedence

    project = repository.project_of(runtime, pair)
    project = runtime.project if project == runtime.service_name else project
    rules = repository.visible(runtime.store, pair, project)
    fields = ("id", "text", "reason", "strength", "category", "evidence", "verdict")
    no_room = left_out(rules, runtime.profile)
    return [
        {name: getattr(rule, name) for name in fields} | {"left_out": rule.id in no_room}
        for rule in sorted(rules, key=precedence)
        if rule.active
    ]
