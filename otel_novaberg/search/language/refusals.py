"""Declines the questions whose words are all known, but which the log does not answer."""

import re
from itertools import pairwise

from otel_novaberg.model.record import TOOL, CallStatus, Side
from otel_novaberg.search.bounds import MAX_WORDS
from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.parser import ParsedQuestion
from otel_novaberg.search.query import Ask, Measure, NotUnderstood, Period, Query, Unit
from otel_novaberg.turns.conditions import ANY

_DEFINITION = re.compile(r"(was|wer|what|who) (ist|sind|is|are) (eigentlich |denn |exactly )*(eine?|an?) ")
_PARTICIPLE = re.compile(r"(ge\w+(t|en)|iert|standet|aengelt|wendet|nutzt|worfen|wiesen)$")
_WITHIN_ONE = re.compile(r"\b(single|in one|in a|per|pro|einzigen|in einem|at once|auf einmal)\b(?! (day|week|tag))")
_IS_IT_MORE = re.compile(r"(have|has|did|do|does|was|were|hast|hat|war|wurde)\b.*\b(than|als)\b")
_AGENT_ROLES = {Role.NODE, Role.EVENT, Role.OUTCOME}  # a user has only keys and values
_JUDGEMENTS = ("noetig", "notwendig", "necessary", "required")
_WAS_RIGHT = ("recht", "richtig", "korrekt", "berechtigt", "correct", "justified")
_COUNTS = (Measure.MATCHES, Measure.CALLS)
_ALL = ("all", "every", "each", "alle", "saemtliche", "always", "immer")


def refuse_unanswerable(parsed: ParsedQuestion) -> None:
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
    is_a_known_case = any(before.cue == "determiner" and token.meanings for before, token in pairwise(tokens))
    if is_a_known_case and (judged := [token.text for token in tokens if token.text in _JUDGEMENTS]):
        raise NotUnderstood("unmeasured", *judged)
    for at, token in enumerate(tokens):
        if token.cue == "compared" or (token.text == "than" and not any(other.meanings for other in tokens[at:])):
            raise NotUnderstood("comparison")


def _is_an_order(parsed: ParsedQuestion) -> bool:
    """Whether it is an order, such as "Reject the answer" or "Use the calculator", which starts with a verb."""
    cues = parsed.cues
    words = [token for token in parsed.tokens if token.cue not in ("filler", "never", "not", "count")]
    if words and words[0].text == "do" and "you" not in cues and "i" not in cues:
        return True
    if not words or cues & {"aux", "which", "why", "show"}:
        return False
    if words[0].names_a_call and words[0].role is Role.VALUE and not parsed.code_names:
        after = parsed.tokens[parsed.tokens.index(words[0]) + 1 :]
        is_polite = any(token.text in ("please", "bitte") for token in parsed.tokens)
        return is_polite or any(
            token.cue in ("determiner", "me", "my") or token.text in ("it", "a", "an") for token in after
        )
    if len(words) < 2:
        return False
    verb = words[0]
    is_verb = verb.cue in ("did", "said") or verb.role is Role.EVENT
    is_past = verb.text.endswith(("ed", "te", "ten", "st", "ung", "ungen", "s", "lief", "ion"))
    has_object = words[1].cue in ("determiner", "me", "my", "your", "that_turn")
    is_reflexive = words[1].text in ("dich", "yourself")
    is_plain_verb = verb.text in ("use", "call", "run", "choose", "pick", "try", "answer", "respond")
    return (is_plain_verb and not parsed.period) or (is_verb and not is_past and (has_object or is_reflexive))


def refuse_misreadings(parsed: ParsedQuestion, query: Query, lexicon: Lexicon) -> None:
    """Refuse a query that says less than the question, or something else."""
    cues, first, ask = parsed.cues, query.first, query.ask
    said = [token.text for token in parsed.tokens if token.meanings or token.cue in ("i", "you")]
    if Role.MANNER in parsed.roles and not (ask is Ask.WHY and "you" in cues and first.key):
        raise NotUnderstood("unmeasured", *(token.text for token in parsed.names if token.role is Role.MANNER))
    if ask in (Ask.MOST, Ask.LEAST) and (_WITHIN_ONE.search(parsed.words) or _IS_IT_MORE.match(parsed.words)):
        raise NotUnderstood("comparison")
    dropped = {"first"} if ask is not Ask.FIRST and not query.has_an_order else set()
    if dropped := cues & (dropped | ({"latest"} if ask is Ask.COUNT and query.measure in _COUNTS else set())):
        raise NotUnderstood("unplaced", *(token.text for token in parsed.tokens if token.cue in dropped))
    _refuse_another_question(parsed, query)
    if first.negated and ask is Ask.WHY:
        raise NotUnderstood("why_not")
    if first.negated and (first.word or not (first.names_something or first.status)):
        raise NotUnderstood("no_subject")
    if ask is Ask.NEVER and not (first.key or first.tool):
        raise NotUnderstood("no_subject")
    if ask is Ask.NEVER and (
        ({"i", "you"} <= cues - {"perceived"} and "perceived" not in cues) or len(query.where) > 1
    ):
        raise NotUnderstood("two_things", *said)
    # Without calls, a turn that asked for no tool at all would be left out.
    if any(condition.negated and condition.key == (TOOL,) and condition.value for condition in query.where):
        raise NotUnderstood("two_things", *said)
    every = [word for word in _ALL if word in parsed.words.replace("at all", "").split()]
    if every and first.status and ask is Ask.HAPPENED and "which" not in cues and Role.OUTCOME in parsed.roles:
        raise NotUnderstood("unplaced", *every)
    # "Did the check fail?" may mean that it crashed, or that it chose the result "failed".
    values = {value for _, value in lexicon.catalog.picks}
    if first.node and "failed" in first.status and values & {"failed", "fail", "failure", "error"}:
        raise NotUnderstood("two_things", *said)
    if "average" in cues and query.measure not in (Measure.DURATION, Measure.CONFIDENCE) and not first.choice_keys:
        raise NotUnderstood("unplaced", *(token.text for token in parsed.tokens if token.cue == "average"))


def _refuse_another_question(parsed: ParsedQuestion, query: Query) -> None:
    """Refuse a question for a text or a list where the query would only tell whether something happened."""
    first, tokens = query.first, parsed.tokens
    if tokens and tokens[-1].text in _WAS_RIGHT:
        raise NotUnderstood("unmeasured", tokens[-1].text)
    opening = next((token for token in tokens if token.cue != "filler"), None)
    if not opening or opening.cue != "which" or query.ask is not Ask.HAPPENED or query.group_by:
        return
    names_a_tool = (first.tool and ANY not in first.tool) or (first.key == (TOOL,) and first.value)
    went_wrong = set(first.status) - {CallStatus.OK}
    asks_what = opening.text in ("what", "was") and not (went_wrong or Role.KEY in parsed.roles)
    asks_what_was_said = first.side is Side.USER and first.value and parsed.cues & {"said", "show"}
    if query.measure in _COUNTS and asks_what and (names_a_tool or asks_what_was_said):
        raise NotUnderstood("unmeasured", opening.text)
    if names_a_tool and query.unit is Unit.CONVERSATION and Role.KEY in parsed.roles:
        raise NotUnderstood("two_things", *(token.text for token in parsed.names))


def refuse_everyday_questions(parsed: ParsedQuestion, query: Query, lexicon: Lexicon) -> None:
    """Refuse a question of known words that asks nothing about the log, as "What is the router?" or "Was it warm?"."""
    cues, names, roles, first, ask = parsed.cues, parsed.names, parsed.roles, query.first, query.ask
    of_mine = {token.role for before, token in pairwise(parsed.tokens) if before.cue == "my"}
    if of_mine & _AGENT_ROLES:
        raise NotUnderstood("no_subject")  # "my router" is not the agent's router
    if "i" in cues and "you" not in cues and names and not (first.word or set(first.key) - {TOOL}):
        raise NotUnderstood("no_subject")  # "Did I fail?"
    if parsed.keywords and (names or first.word):
        return
    about_us = bool(cues & {"you", "your", "i", "my", "me", "turn", "that_turn", "did"})
    if query.measure not in (Measure.MATCHES, Measure.CALLS):
        fits = bool(names or parsed.period or cues & {"turn", "that_turn"}) or query.measure is Measure.TOKENS
    elif not names:
        fits = bool(cues & {"mention", "word", "show", "said"}) if first.word else _asks_about_turns(parsed, ask)
    elif roles <= {Role.NODE, Role.AGENT}:
        fits = bool(parsed.period or first.word or cues & {"did", "said", "perceived", "show", "that_turn"})
        fits = fits or (ask is not Ask.HAPPENED and (ask is not Ask.WHY or "turn" in cues))
    elif roles == {Role.VALUE}:
        dimensions = [lexicon.profile.dimensions.get(key) for key in first.key]
        everyday = first.tool or TOOL in first.key or any(dimension and dimension.variety for dimension in dimensions)
        fits = about_us or bool(parsed.code_names) or not everyday
    else:
        fits = True
    if not fits:
        raise NotUnderstood("unplaced", *first.word) if first.word else NotUnderstood("no_subject")


def _asks_about_turns(parsed: ParsedQuestion, ask: Ask) -> bool:
    """Whether a question that names nothing asks how many turns there were, or what happened in one."""
    cues = parsed.cues
    if "i" in cues:
        return False
    if ask is Ask.COUNT:
        return bool(cues & {"turn", "conversations"})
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
