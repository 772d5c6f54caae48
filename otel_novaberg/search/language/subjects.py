"""Joins the names in a question into one subject, or refuses them."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from otel_novaberg.profiles.generic import TOOL
from otel_novaberg.search.language.lexicon import Lexicon, Meaning, Role
from otel_novaberg.search.language.tokens import Token
from otel_novaberg.search.query import NotUnderstood, Pick, Subject

_Item = TypeVar("_Item")


def subject_of(names: Sequence[Token], lexicon: Lexicon, language: str, *, alternatives: bool) -> Subject:
    """*alternatives* says that the question joins its names by "or" or "and"."""
    chosen = [_likeliest(token, [other for other in names if other is not token]) for token in names]
    meanings = [meaning for group in chosen for meaning in group]
    several = NotUnderstood("two_things", *(token.text for token in names))
    named_nodes = _unique(meaning.node for meaning in meanings if meaning.role is Role.NODE)
    keys = _unique(key for meaning in meanings for key in meaning.keys)
    outcomes = _unique(outcome for meaning in meanings for outcome in meaning.outcomes)
    groups = [own for group in chosen if (own := [pick for meaning in group for pick in meaning.picks])]
    if keys and groups:
        groups = [_under(keys, picks, lexicon) for picks in groups]
        if not all(groups) or set(keys) - {key for picks in groups for key, _ in picks}:
            raise several
    picks = _joined(groups, alternatives)
    if groups and not picks:
        raise several
    # An event that is a node's run, such as a correction, goes with no other node and no value.
    runs = _unique(m.node for m in meanings if m.role is Role.EVENT and not (m.keys or m.picks))
    if runs and (len(_unique((*runs, *named_nodes))) > 1 or outcomes or picks or keys):
        raise several
    if (
        (len(named_nodes) > 1 or len(keys) > 1)
        and not alternatives
        and not any(m.role is Role.MANNER for m in meanings)
    ):
        raise several
    if outcomes and (picks or keys):
        if set(keys) - {TOOL} or any(key != TOOL for key, _ in picks):
            raise several
        # A tool that failed has a row of its own, whose step is its name.
        tools = _unique(value for _, value in picks) or tuple(sorted(lexicon.catalog.values_of(TOOL)))
        return Subject(nodes=tools, outcomes=outcomes, witness="*", label=_label(meanings, language))
    implied = _unique(meaning.node for meaning in meanings)
    return Subject(
        nodes=named_nodes or (() if "" in implied and len(implied) > 2 else _unique(filter(None, implied))),
        keys=_unique(key for key, _ in picks) or keys,
        picks=picks,
        outcomes=outcomes,
        witness=next((meaning.witness for meaning in meanings if meaning.witness), ""),
        label=_label(meanings, language),
    )


def _likeliest(token: Token, others: Sequence[Token]) -> list[Meaning]:
    """Return the meaning that fits the other names best. A value may be that of several keys."""
    nodes = {m.node for other in others for m in other.meanings[:1] if m.role is Role.NODE}
    keys = {key for other in others for m in other.meanings[:1] for key in m.keys}
    values = [meaning for meaning in token.meanings if meaning.role is Role.VALUE]
    events = [meaning for meaning in token.meanings if meaning.role is Role.EVENT]
    if of_node := [meaning for meaning in events if meaning.node in nodes]:
        return of_node[:1]
    if (of_key := [meaning for meaning in values if meaning.picks[0][0] in keys]) and not any(
        key in keys for event in events[:1] for key, _ in event.picks
    ):
        return of_key
    best = min(token.meanings, key=lambda meaning: (meaning.loose, meaning.role))
    if best.role is Role.KEY and any(other.meanings[0].role in (Role.KEY, Role.OUTCOME) for other in others):
        # In "Which tools did the agent use?", the agent is a node if there is one.
        node = next((meaning for meaning in token.meanings if meaning.role is Role.NODE), None)
        best = node if node and (TOOL not in best.keys or not keys) else best
    return [meaning for meaning in values if meaning.loose == best.loose] if best.role is Role.VALUE else [best]


def _under(keys: Sequence[str], picks: Sequence[Pick], lexicon: Lexicon) -> list[Pick]:
    """Keep the values that the named keys have: "Did that judge warn?" asks for a verdict under another key."""
    own = [(key, value) for key, value in picks if key in keys]
    return own or [(key, value) for key in keys for _, value in picks if value in lexicon.catalog.values_of(key)]


def _joined(groups: Sequence[Sequence[Pick]], alternatives: bool) -> tuple[Pick, ...]:
    """Several values are alternatives of one key, or they narrow each other: "an objection, a warning"."""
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
