"""Builds the `Query` for a parsed question. A question that fits no query is refused."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TypeVar

from otel_novaberg.model.record import TOOL, Side
from otel_novaberg.search.bounds import MAX_WORDS
from otel_novaberg.search.language.lexicon import Lexicon, Meaning, Role
from otel_novaberg.search.language.parser import ParsedQuestion
from otel_novaberg.search.language.spelling import parts_of
from otel_novaberg.search.language.tokens import Token
from otel_novaberg.search.query import Ask, NotUnderstood, Period, Pick, Query, Subject

_LAST_FEW_TURNS = 5
# The first of these that a question has is its kind.
_ASK_BY_CUE = {
    "unused": Ask.NEVER,
    "least": Ask.LEAST,
    "most": Ask.MOST,
    "why": Ask.WHY,
    "count": Ask.COUNT,
    "course": Ask.COURSE,
    "first": Ask.FIRST,
    "latest": Ask.LATEST,
}
_DEFINITION = re.compile(r"(was|wer|what|who) (ist|sind|is|are) (eigentlich |denn |exactly )*(eine?|an?) ")
_PARTICIPLE = re.compile(r"(ge\w+(t|en)|iert|standet|aengelt|wendet|nutzt|worfen|wiesen)$")
_AGENT_ROLES = {Role.NODE, Role.EVENT, Role.OUTCOME}  # a user has only keys and values
_Item = TypeVar("_Item")


def build_query(parsed: ParsedQuestion, lexicon: Lexicon) -> Query:
    _refuse_unanswerable(parsed)
    cues = parsed.cues
    subject = _subject_of(parsed.names, lexicon, parsed.language, alternatives="or" in cues or parsed.keywords)
    ask = _ask(parsed, subject)
    subject = replace(
        _with_flag_as_true(subject, ask, lexicon),
        words=tuple(dict.fromkeys(parsed.topic)),
        side=_side(parsed) if subject.keys else None,
        # "Did the tool run without errors?" is answered by its failures: most other turns did not call it.
        negated=_negated(parsed, ask) and not (subject.witness == "*" and ask is Ask.HAPPENED),
    )
    _refuse_everyday_questions(parsed, subject, ask, lexicon)
    if not (subject.names_a_decision or subject.words) and ask is not Ask.COUNT:
        ask = Ask.WHY
    dimensions = [lexicon.profile.dimensions.get(key) for key in subject.keys]
    by_turn_value = ask in (Ask.MOST, Ask.LEAST, Ask.COURSE) or (subject.negated and not subject.label)
    is_manner = any(dimension and dimension.variety for dimension in dimensions)
    return Query(
        ask=ask,
        subject=subject,
        period=_period(parsed, ask, subject),
        language=parsed.language,
        per_turn=dimensions[0].per_turn if by_turn_value and len(dimensions) == 1 and dimensions[0] else "all",
        on_offer=tuple(pick for pick in lexicon.catalog.on_offer if pick[0] in subject.keys),
        either_side=subject.side is Side.AGENT and (bool(subject.nodes) or not cues & {"you", "your"}),
        tentative=bool(subject.words) and (parsed.tentative or is_manner or not subject.names_a_decision),
        respelled=parsed.respelled,
        aside=parsed.aside,
    )


def _refuse_unanswerable(parsed: ParsedQuestion) -> None:
    """Refuse an order, a question about other users, the future or a definition, and one with unknown words."""
    cues, tokens = parsed.cues, parsed.tokens
    if "others" in cues:
        raise NotUnderstood("others")
    # "Wird sie abgelehnt?" is a passive, and "Wird es sie ablehnen?" the future.
    future = "becomes" in cues and not any(_PARTICIPLE.search(token.text) for token in tokens)
    future = future and not (tokens[-1].cue == "becomes" and "aux" in cues)  # "musste korrigiert werden"
    if "unreal" in cues or future or _is_an_order(parsed):
        raise NotUnderstood("unreal")
    if unplaced := [token.text for token in tokens if token.unplaced]:
        raise NotUnderstood("unplaced", *unplaced)
    if len(parsed.topic) > MAX_WORDS:
        raise NotUnderstood("unplaced", *parsed.topic)
    if _DEFINITION.match(" ".join(token.text for token in tokens)):
        raise NotUnderstood("no_subject")


def _is_an_order(parsed: ParsedQuestion) -> bool:
    """Whether it is an order, such as "Reject the answer" or "Use the calculator", which starts with a verb."""
    cues = parsed.cues
    words = [token for token in parsed.tokens if token.cue not in ("filler", "never", "not", "count")]
    if words and words[0].text == "do" and "you" not in cues and "i" not in cues:
        return True
    if len(words) < 2 or cues & {"aux", "which", "why", "show"}:
        return False
    verb = words[0]
    is_verb = verb.cue in ("did", "said") or verb.role is Role.EVENT
    is_past = verb.text.endswith(("ed", "te", "ten", "st", "ung", "ungen", "s", "lief", "ion"))
    has_object = words[1].cue in ("determiner", "me", "my", "your", "that_turn")
    is_reflexive = words[1].text in ("dich", "yourself")
    is_plain_verb = verb.text in ("use", "call", "run", "choose", "pick", "try", "answer", "respond")
    return (is_plain_verb and not parsed.period) or (is_verb and not is_past and (has_object or is_reflexive))


def _ask(parsed: ParsedQuestion, subject: Subject) -> Ask:
    cues = parsed.cues
    wants_values = bool(subject.keys) and not subject.picks and not subject.label
    asks_for_some = "which" in cues or any(token.text in ("there", "any", "gibt", "gab") for token in parsed.tokens)
    if wants_values and cues & {"never", "not"} and not cues & {"count", "why"} and (asks_for_some or "never" in cues):
        return Ask.NEVER
    return next((ask for cue, ask in _ASK_BY_CUE.items() if cue in cues), Ask.HAPPENED)


def _with_flag_as_true(subject: Subject, ask: Ask, lexicon: Lexicon) -> Subject:
    """Read a bare flag as true: "Did you escalate?" asks for `escalated = true`."""
    if len(subject.keys) == 1 and not subject.picks and ask in (Ask.HAPPENED, Ask.COUNT, Ask.WHY, Ask.LATEST):
        values = lexicon.catalog.values_of(subject.keys[0])
        if values and values <= {"true", "false"}:
            return replace(subject, picks=((subject.keys[0], "true"),))
    return subject


def _side(parsed: ParsedQuestion) -> Side:
    """Return whose value is meant. A possessive before a name decides; without one, the sentence's subject does."""
    tokens = [token for token in parsed.tokens if token.cue not in ("filler", "most", "least", "latest", "first")]
    owners = {before.cue for before, token in pairwise(tokens) if token.meanings} & {"my", "your"}
    cues = parsed.cues
    subjects = [token.cue for token in tokens if token.cue in ("i", "you") and token.text not in ("dir", "dich")]
    if len(owners) > 1 or ("or" in cues and len(set(subjects)) > 1):
        raise NotUnderstood("two_things", *(token.text for token in tokens if token.cue in ("i", "you", "my", "your")))
    if owners:
        return Side.USER if owners == {"my"} else Side.AGENT
    at_me = any(before.text == "bei" and token.cue == "me" for before, token in pairwise(tokens))
    seen_in_user = "perceived" in cues and ("me" in cues or "my" in cues or "you" in cues)
    values_at_me = at_me and not subjects and parsed.roles <= {Role.KEY, Role.VALUE}
    return Side.USER if subjects[:1] == ["i"] or seen_in_user or values_at_me else Side.AGENT


def _negated(parsed: ParsedQuestion, ask: Ask) -> bool:
    """Whether the turns without the subject are meant: yes in "How often did it not object?", no in "Did it never?"."""
    cues = parsed.cues
    if ask is Ask.NEVER:
        return False
    negations = [token for token in parsed.tokens if token.cue in ("not", "without", "nothing", "never")]
    if len(negations) > 1:
        raise NotUnderstood("two_things", *(token.text for token in negations))
    selects = ask is not Ask.HAPPENED or "which" in cues
    return bool(cues & {"not", "without"}) or (bool(negations) and selects)


def _refuse_everyday_questions(parsed: ParsedQuestion, subject: Subject, ask: Ask, lexicon: Lexicon) -> None:
    """Refuse a question of known words that asks nothing about the log, as "What is the router?" or "Was it warm?"."""
    cues, names, roles = parsed.cues, parsed.names, parsed.roles
    if Role.MANNER in roles and not (ask is Ask.WHY and "you" in cues and subject.keys):
        raise NotUnderstood("unmeasured", *(token.text for token in names if token.role is Role.MANNER))
    if subject.negated and ask is Ask.WHY:
        raise NotUnderstood("why_not")
    if subject.negated and (subject.words or subject.witness == "*" or not subject.names_a_decision):
        raise NotUnderstood("no_subject")
    if ask is Ask.NEVER and not subject.keys:
        raise NotUnderstood("no_subject")
    if {token.role for before, token in pairwise(parsed.tokens) if before.cue == "my"} & _AGENT_ROLES:
        raise NotUnderstood("no_subject")  # "my router" is not the agent's router
    if "i" in cues and "you" not in cues and not subject.keys and not subject.words and names:
        raise NotUnderstood("no_subject")  # "Did I fail?"
    if parsed.keywords and (names or subject.words):
        return
    about_us = bool(cues & {"you", "your", "i", "my", "me", "turn", "that_turn", "did"})
    if not names:
        fits = _asks_about_turns(parsed, ask) if not subject.words else bool(cues & {"mention", "word", "show", "said"})
    elif roles == {Role.NODE}:
        fits = bool(parsed.period or subject.words or cues & {"did", "said", "perceived", "show", "that_turn"})
        fits = fits or (ask is not Ask.HAPPENED and (ask is not Ask.WHY or "turn" in cues))
    elif roles == {Role.VALUE}:
        dimensions = [lexicon.profile.dimensions.get(key) for key in subject.keys]
        everyday = TOOL in subject.keys or any(dimension and dimension.variety for dimension in dimensions)
        fits = about_us or not everyday
        # A part of a tool's name is a word like any other, unless the question has all parts: "issue a refund".
        words = {token.text for token in parsed.tokens}
        is_named = not names[0].meanings[0].loose or any(words >= set(parts_of(value)) for _, value in subject.picks)
        fits = fits and (TOOL not in subject.keys or is_named or "did" in cues)
    else:
        fits = True
    if not fits:
        raise NotUnderstood("unplaced", *subject.words) if subject.words else NotUnderstood("no_subject")


def _asks_about_turns(parsed: ParsedQuestion, ask: Ask) -> bool:
    """Whether a question that names nothing asks how many turns there were, or what happened in one."""
    cues = parsed.cues
    if "i" in cues:
        return False
    if ask is Ask.COUNT:
        return "turn" in cues
    period = parsed.period or Period()
    one_turn = bool(period.turn_id) or period.last_turns == 1 or "that_turn" in cues
    does = "did" in cues or any(token.text == "do" for token in parsed.tokens[2:])
    if ask is Ask.WHY:
        about_the_agent = cues & {"you", "your"} and (does or cues & {"said", "turn"})
        return one_turn or cues <= {"why", "filler"} or bool(about_the_agent)
    if ask not in (Ask.HAPPENED, Ask.LATEST) or "said" in cues:
        return False
    asks_what_was_done = does and cues & {"which", "show"} and (one_turn or cues & {"you", "your", "node"})
    return bool(period.turn_id or asks_what_was_done)


def _period(parsed: ParsedQuestion, ask: Ask, subject: Subject) -> Period:
    period = parsed.period
    if ask is Ask.WHY and (period is None or period.vague):
        if Role.MANNER in parsed.roles:
            return Period(last_turns=_LAST_FEW_TURNS)
        if not (subject.names_a_decision or subject.words):
            return Period(last_turns=1)
    # "Why was the answer rejected?" means the last one that was.
    about_this_turn = ask is Ask.HAPPENED or (ask is Ask.WHY and not (subject.label or subject.picks))
    if period is None and "that_turn" in parsed.cues and about_this_turn:
        return Period(last_turns=1)
    return period or Period(whole_log=ask is Ask.FIRST)


def _subject_of(names: Sequence[Token], lexicon: Lexicon, language: str, *, alternatives: bool) -> Subject:
    """Join a question's names into one subject, or refuse. *alternatives* says that "or" or "and" joins them."""
    chosen = [_likeliest(token, [other for other in names if other is not token]) for token in names]
    meanings = [meaning for group in chosen for meaning in group]
    several = NotUnderstood("two_things", *(token.text for token in names))
    named_nodes = _unique(meaning.node for meaning in meanings if meaning.role is Role.NODE)
    keys = _unique(key for meaning in meanings for key in meaning.keys)
    outcomes = _unique(outcome for meaning in meanings for outcome in meaning.outcomes)
    groups = [own for group in chosen if (own := [pick for meaning in group for pick in meaning.picks])]
    if keys and groups:
        groups = [_picks_under(keys, picks, lexicon) for picks in groups]
        if not all(groups) or set(keys) - {key for picks in groups for key, _ in picks}:
            raise several
    picks = _joined(groups, alternatives)
    if groups and not picks:
        raise several
    # An event that is a node's run, such as a correction, goes with no other node and no value.
    runs = _unique(m.node for m in meanings if m.role is Role.EVENT and not (m.keys or m.picks))
    if runs and (len(_unique((*runs, *named_nodes))) > 1 or outcomes or picks or keys):
        raise several
    allows_several = alternatives or any(meaning.role is Role.MANNER for meaning in meanings)
    if (len(named_nodes) > 1 or len(keys) > 1) and not allows_several:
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
