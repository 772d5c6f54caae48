"""The state of the demo's graphs, under Novaberg's own keys."""

import random
from collections.abc import Mapping
from typing import Any, TypedDict

from otel_novaberg.demo.script import Line


class State(TypedDict, total=False):
    # The demo's own.
    line: Line
    dice: random.Random
    evidence: Any
    baseline: Mapping[str, float]
    # Novaberg's.
    turn_id: str
    user_id: str
    character_id: str
    graph_rolle: str
    ei_calc_rolle: str
    event_source: str
    event_payload: dict[str, Any]
    external: dict[str, Any]
    internal: dict[str, Any]
    nova_emotions_verlauf: list[dict[str, Any]]
    memory_entries: list[str]
    memory_entries_raw: list[str]
    management_action: str
    momentum: str
    needs_timeline: bool
    agent_name: str
    agent_results: list[dict[str, Any]]
    task_context_cut: bool
    gv_detail: dict[str, Any]
    haltung: dict[str, Any]
    antwort_inhalt: str
    einwandsurteil: dict[str, Any]
    response: str
    token_total: int
    node_annotations: list[str]
    self_trigger: bool
    tribunal_votes: list[dict[str, str]]
    tribunal_verdict: str
    tribunal_summary: str
    correction_round: int
    pending_writes: list[dict[str, Any]]
