"""Judgement contracts: a checked hand-over between agents, with a person where it counts."""

from otel_novaberg.contracts.cases import Outdated, close_compensation, erase_case, read_case, review
from otel_novaberg.contracts.checks import Task
from otel_novaberg.contracts.contract import Contract, Example, Result
from otel_novaberg.contracts.hand_over import Action, Held
from otel_novaberg.contracts.step import checked

__all__ = [
    "Action",
    "Contract",
    "Example",
    "Held",
    "Outdated",
    "Result",
    "Task",
    "checked",
    "close_compensation",
    "erase_case",
    "read_case",
    "review",
]
