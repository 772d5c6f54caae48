"""From what a question says to a plan. Whatever does not fit a plan is refused."""

import re
from dataclasses import replace
from itertools import pairwise

from otel_novaberg.model.record import Side
from otel_novaberg.profiles.generic import TOOL
from otel_novaberg.search.bounds import MAX_WORDS
from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.parser import Reading
from otel_novaberg.search.language.spelling import parts_of
from otel_novaberg.search.language.subjects import subject_of
from otel_novaberg.search.query import Ask, NotUnderstood, Period, Query, Subject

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


def plan_for(reading: Reading, lexicon: Lexicon) -> Query:
    _refuse_what_is_no_question_for_the_log(reading)
    cues = reading.cues
    subject = subject_of(reading.names, lexicon, reading.language, alternatives="or" in cues or reading.keywords)
    ask = _ask(reading, subject)
    subject = replace(
        _as_a_yes(subject, ask, lexicon),
        words=tuple(dict.fromkeys(reading.topic)),
        side=_side(reading) if subject.keys else None,
        # "Did the tool run without errors?" is answered by its failures: most other turns did not call it.
        negated=_negated(reading, ask) and not (subject.witness == "*" and ask is Ask.HAPPENED),
    )
    _check(reading, subject, ask, lexicon)
    if not (subject.names_a_decision or subject.words) and ask is not Ask.COUNT:
        ask = Ask.WHY
    dimensions = [lexicon.profile.dimensions.get(key) for key in subject.keys]
    by_turn_value = ask in (Ask.MOST, Ask.LEAST, Ask.COURSE) or (subject.negated and not subject.label)
    is_manner = any(dimension and dimension.variety for dimension in dimensions)
    return Query(
        ask=ask,
        subject=subject,
        period=_period(reading, ask, subject),
        language=reading.language,
        per_turn=dimensions[0].per_turn if by_turn_value and len(dimensions) == 1 and dimensions[0] else "all",
        on_offer=tuple(pick for pick in lexicon.catalog.on_offer if pick[0] in subject.keys),
        either_side=subject.side is Side.AGENT and (bool(subject.nodes) or not cues & {"you", "your"}),
        tentative=bool(subject.words) and (reading.tentative or is_manner or not subject.names_a_decision),
        respelled=reading.respelled,
        aside=reading.aside,
    )


def _refuse_what_is_no_question_for_the_log(reading: Reading) -> None:
    cues, tokens = reading.cues, reading.tokens
    if "others" in cues:
        raise NotUnderstood("others")
    # "Wird sie abgelehnt?" is a passive, and "Wird es sie ablehnen?" the future.
    future = "becomes" in cues and not any(_PARTICIPLE.search(token.text) for token in tokens)
    future = future and not (tokens[-1].cue == "becomes" and "aux" in cues)  # "musste korrigiert werden"
    if "unreal" in cues or future or _is_an_order(reading):
        raise NotUnderstood("unreal")
    if unplaced := [token.text for token in tokens if token.unplaced]:
        raise NotUnderstood("unplaced", *unplaced)
    if len(reading.topic) > MAX_WORDS:
        raise NotUnderstood("unplaced", *reading.topic)
    if _DEFINITION.match(" ".join(token.text for token in tokens)):
        raise NotUnderstood("no_subject")


def _is_an_order(reading: Reading) -> bool:
    """ "Reject the answer" and "Use the calculator" start with a verb, and ask nothing."""
    cues = reading.cues
    words = [token for token in reading.tokens if token.cue not in ("filler", "never", "not", "count")]
    if words and words[0].text == "do" and "you" not in cues and "i" not in cues:
        return True
    if len(words) < 2 or cues & {"aux", "which", "why", "show"}:
        return False
    verb = words[0]
    is_verb = verb.cue in ("did", "said") or (bool(verb.meanings) and verb.meanings[0].role is Role.EVENT)
    is_past = verb.text.endswith(("ed", "te", "ten", "st", "ung", "ungen", "s", "lief", "ion"))
    has_object = words[1].cue in ("determiner", "me", "my", "your", "that_turn") or words[1].text in (
        "dich",
        "yourself",
    )
    is_plain_verb = verb.text in ("use", "call", "run", "choose", "pick", "try", "answer", "respond")
    return (is_plain_verb and not reading.period) or (is_verb and not is_past and has_object)


def _ask(reading: Reading, subject: Subject) -> Ask:
    cues = reading.cues
    wants_values = bool(subject.keys) and not subject.picks and not subject.label
    asks_for_some = "which" in cues or any(token.text in ("there", "any", "gibt", "gab") for token in reading.tokens)
    if wants_values and cues & {"never", "not"} and not cues & {"count", "why"} and (asks_for_some or "never" in cues):
        return Ask.NEVER
    return next((ask for cue, ask in _ASK_BY_CUE.items() if cue in cues), Ask.HAPPENED)


def _as_a_yes(subject: Subject, ask: Ask, lexicon: Lexicon) -> Subject:
    """ "Did you escalate?" asks for `escalated = true`."""
    if len(subject.keys) == 1 and not subject.picks and ask in (Ask.HAPPENED, Ask.COUNT, Ask.WHY, Ask.LATEST):
        values = lexicon.catalog.values_of(subject.keys[0])
        if values and values <= {"true", "false"}:
            return replace(subject, picks=((subject.keys[0], "true"),))
    return subject


def _side(reading: Reading) -> Side:
    """Whose value is meant. A possessive before a name decides, and else who the sentence is about."""
    tokens = [token for token in reading.tokens if token.cue not in ("filler", "most", "least", "latest", "first")]
    owners = {before.cue for before, token in pairwise(tokens) if token.meanings} & {"my", "your"}
    cues = reading.cues
    subjects = [token.cue for token in tokens if token.cue in ("i", "you") and token.text not in ("dir", "dich")]
    if len(owners) > 1 or ("or" in cues and len(set(subjects)) > 1):
        raise NotUnderstood("two_things", *(token.text for token in tokens if token.cue in ("i", "you", "my", "your")))
    if owners:
        return Side.USER if owners == {"my"} else Side.AGENT
    at_me = any(before.text == "bei" and token.cue == "me" for before, token in pairwise(tokens))
    seen_in_user = "perceived" in cues and ("me" in cues or "my" in cues or "you" in cues)
    return (
        Side.USER
        if subjects[:1] == ["i"] or seen_in_user or (at_me and not subjects and _has_halves(reading))
        else Side.AGENT
    )


def _has_halves(reading: Reading) -> bool:
    return all(token.meanings[0].role in (Role.KEY, Role.VALUE) for token in reading.names)


def _negated(reading: Reading, ask: Ask) -> bool:
    """ "Did it never object?" asks whether it did. "How often did it not object?" asks for the other turns."""
    cues = reading.cues
    if ask is Ask.NEVER:
        return False
    negations = [token for token in reading.tokens if token.cue in ("not", "without", "nothing", "never")]
    if len(negations) > 1:
        raise NotUnderstood("two_things", *(token.text for token in negations))
    selects = ask is not Ask.HAPPENED or "which" in cues
    return bool(cues & {"not", "without"}) or (bool(negations) and selects)


def _check(reading: Reading, subject: Subject, ask: Ask, lexicon: Lexicon) -> None:
    """Each word is known by now. But "What is the router?" and "Was it warm?" still ask nothing about the log."""
    cues, names = reading.cues, reading.names
    roles = {token.meanings[0].role for token in names}
    if Role.MANNER in roles and not (ask is Ask.WHY and "you" in cues and subject.keys):
        raise NotUnderstood("unmeasured", *(token.text for token in names if token.meanings[0].role is Role.MANNER))
    if subject.negated and ask is Ask.WHY:
        raise NotUnderstood("why_not")
    if subject.negated and (subject.words or subject.witness == "*" or not subject.names_a_decision):
        raise NotUnderstood("no_subject")
    if ask is Ask.NEVER and not subject.keys:
        raise NotUnderstood("no_subject")
    if _owned_by_the_user(reading):
        raise NotUnderstood("no_subject")
    if "i" in cues and "you" not in cues and not subject.keys and not subject.words and names:
        raise NotUnderstood("no_subject")  # "Did I fail?"
    if reading.keywords and (names or subject.words):
        return
    about_us = bool(cues & {"you", "your", "i", "my", "me", "turn", "that_turn", "did"})
    if not names:
        fits = (
            _asks_about_turns(reading, ask) if not subject.words else bool(cues & {"mention", "word", "show", "said"})
        )
    elif roles == {Role.NODE}:
        fits = bool(reading.period or subject.words or cues & {"did", "said", "perceived", "show", "that_turn"})
        fits = fits or (ask is not Ask.HAPPENED and (ask is not Ask.WHY or "turn" in cues))
    elif roles == {Role.VALUE}:
        dimensions = [lexicon.profile.dimensions.get(key) for key in subject.keys]
        everyday = TOOL in subject.keys or any(dimension and dimension.variety for dimension in dimensions)
        fits = about_us or not everyday
        # A part of a tool's name is a word like any other, unless the question has all parts: "issue a refund".
        said = {token.text for token in reading.tokens}
        is_named = not names[0].meanings[0].loose or any(said >= set(parts_of(value)) for _, value in subject.picks)
        fits = fits and (TOOL not in subject.keys or is_named or "did" in cues)
    else:
        fits = True
    if not fits:
        raise NotUnderstood("unplaced", *subject.words) if subject.words else NotUnderstood("no_subject")


def _owned_by_the_user(reading: Reading) -> bool:
    """ "My router" is no node, and "my warning" no verdict: the user only has values."""
    return any(
        before.cue == "my" and token.meanings and token.meanings[0].role in (Role.NODE, Role.EVENT, Role.OUTCOME)
        for before, token in pairwise(reading.tokens)
    )


def _asks_about_turns(reading: Reading, ask: Ask) -> bool:
    """With no name in it, a question may still ask how many turns there were, or what happened in one."""
    cues = reading.cues
    if "i" in cues:
        return False
    if ask is Ask.COUNT:
        return "turn" in cues
    period = reading.period or Period()
    one_turn = bool(period.turn_id) or period.last_turns == 1 or "that_turn" in cues
    does = "did" in cues or any(token.text == "do" for token in reading.tokens[2:])
    if ask is Ask.WHY:
        return (
            one_turn or cues <= {"why", "filler"} or bool(cues & {"you", "your"} and (does or cues & {"said", "turn"}))
        )
    if ask not in (Ask.HAPPENED, Ask.LATEST) or "said" in cues:
        return False
    return bool(period.turn_id) or bool(
        does and (one_turn or cues & {"you", "your", "node"}) and cues & {"which", "show"}
    )


def _period(reading: Reading, ask: Ask, subject: Subject) -> Period:
    period = reading.period
    is_manner = any(token.meanings[0].role is Role.MANNER for token in reading.names)
    if ask is Ask.WHY and (period is None or period.vague):
        if is_manner:
            return Period(last_turns=_LAST_FEW_TURNS)
        if not (subject.names_a_decision or subject.words):
            return Period(last_turns=1)
    # "Why was the answer rejected?" means the last one that was.
    about_this_turn = ask is Ask.HAPPENED or (ask is Ask.WHY and not (subject.label or subject.picks))
    if period is None and "that_turn" in reading.cues and about_this_turn:
        return Period(last_turns=1)
    return period or Period(whole_log=ask is Ask.FIRST)
