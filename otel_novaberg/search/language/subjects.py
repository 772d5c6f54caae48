"""Joins the names in one clause of a question into the subject that they mean together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from otel_novaberg.model.record import TOOL
from otel_novaberg.search.language.lexicon import Lexicon, Meaning, Role
from otel_novaberg.search.language.tokens import Token
from otel_novaberg.search.query import NotUnderstood, Pick

_Item = TypeVar("_Item")


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a clause names. Within a field, any one suffices."""

    nodes: tuple[str, ...] = ()
    names_a_node: bool = False  # the question says the node, which is not merely implied by a key
    agents: tuple[str, ...] = ()
    models: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    values: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    label: str = ""  # what the question's language calls the event


def subject_of(names: Sequence[Token], lexicon: Lexicon, language: str, *, alternatives: bool) -> Subject:
    """Join *names*, or refuse. *alternatives* says that an "or" stands between them."""
    chosen = [_likeliest(token, [other for other in names if other is not token]) for token in names]
    meanings = [meaning for group in chosen for meaning in group]
    several = NotUnderstood("two_things", *(token.text for token in names))
    named_nodes = _unique(meaning.node for meaning in meanings if meaning.role is Role.NODE)
    keys = _unique(key for meaning in meanings for key in meaning.keys)
    outcomes = _unique(outcome for meaning in meanings for outcome in meaning.outcomes)
    models = _unique(meaning.model for meaning in meanings if meaning.model)
    groups = [own for group in chosen if (own := [pick for meaning in group for pick in meaning.picks])]
    if keys and groups:
        groups = [_picks_under(keys, picks, lexicon) for picks in groups]
        if not all(groups) or set(keys) - {key for picks in groups for key, _ in picks}:
            raise several
    picks = _joined(groups, alternatives)
    if groups and not picks:
        raise several
    # An event that is a node's run, such as a correction, goes with no other node and no value.
    runs = _unique(m.node for m in meanings if m.role is Role.EVENT and not (m.keys or m.picks or m.model))
    if runs and (len(_unique((*runs, *named_nodes))) > 1 or outcomes or picks or keys):
        raise several
    allows_several = alternatives or any(meaning.role is Role.MANNER for meaning in meanings)
    if (len(named_nodes) > 1 or len(keys) > 1) and not allows_several:
        raise several
    keys = _unique(key for key, _ in picks) or keys
    if (outcomes and set(keys) - {TOOL}) or (models and keys) or (TOOL in keys and len(keys) > 1):
        raise several
    implied = _unique(meaning.node for meaning in meanings)
    return Subject(
        nodes=named_nodes or (() if "" in implied and len(implied) > 2 else _unique(filter(None, implied))),
        names_a_node=bool(named_nodes),
        agents=_unique(meaning.agent for meaning in meanings if meaning.agent),
        models=models[:1] if len(models) == 1 else tuple(model for model in models if model != "*"),
        keys=keys,
        values=_unique(value for _, value in picks),
        outcomes=outcomes,
        label=_label(meanings, language),
    )


def _likeliest(token: Token, others: Sequence[Token]) -> list[Meaning]:
    """Return the meaning that fits the other names best. A value may be that of several keys."""
    nodes = {m.node for other in others for m in other.meanings[:1] if m.role is Role.NODE}
    keys = {key for other in others for m in other.meanings[:1] for key in m.keys}
    values = [meaning for meaning in token.meanings if meaning.role is Role.VALUE]
    events = [meaning for meaning in token.meanings if meaning.role is Role.EVENT]
    # Beside a tool, "billing" is the agent that called it, and "rejected" is what came of the call.
    of_call = [meaning for meaning in token.meanings if meaning.role in (Role.AGENT, Role.OUTCOME)]
    if of_call and any(other.names_a_call for other in others):
        return of_call[:1]
    if of_node := [meaning for meaning in events if meaning.node in nodes]:
        return of_node[:1]
    of_key = [meaning for meaning in values if meaning.picks[0][0] in keys]
    if of_key and not any(key in keys for event in events[:1] for key, _ in event.picks):
        return of_key
    best = min(token.meanings, key=lambda meaning: (meaning.loose, meaning.role))
    if best.role is Role.KEY and any(other.role in (Role.KEY, Role.OUTCOME) for other in others):
        # In "Which tools did the agent use?", the agent is a node if there is one.
        node = next((meaning for meaning in token.meanings if meaning.role is Role.NODE), None)
        best = node if node and (TOOL not in best.keys or not keys) else best
    return [meaning for meaning in values if meaning.loose == best.loose] if best.role is Role.VALUE else [best]


def _picks_under(keys: Sequence[str], picks: Sequence[Pick], lexicon: Lexicon) -> list[Pick]:
    """Keep the picks of the named keys. If there are none, look for the same values under those keys."""
    own = [(key, value) for key, value in picks if key in keys]
    return own or [(key, value) for key in keys for _, value in picks if value in lexicon.catalog.values_of(key)]


def _joined(groups: Sequence[Sequence[Pick]], alternatives: bool) -> tuple[Pick, ...]:
    """Join several values: as alternatives of one key, or as narrowing each other ("an objection, a warning")."""
    if not groups:
        return ()
    shared = set.intersection(*({key for key, _ in picks} for picks in groups))
    common = set.intersection(*map(set, groups))
    picks = _unique(pick for picks in groups for pick in picks if pick[0] in shared)
    return tuple(pick for pick in picks if pick in common) if common and not alternatives else picks


def _label(meanings: Sequence[Meaning], language: str) -> str:
    labels = _unique(meaning.labels.get(language, "") for meaning in meanings if meaning.labels)
    narrowed = any(meaning.role is Role.VALUE for meaning in meanings)
    return labels[0] if len(labels) == 1 and not narrowed else ""


def _unique(items: Iterable[_Item]) -> tuple[_Item, ...]:
    return tuple(dict.fromkeys(items))
