"""Builds the `Query` for a question in words. A question that fits no query is refused."""

from dataclasses import replace
from datetime import datetime
from itertools import pairwise

from otel_novaberg.model.record import TOOL, CallStatus, NotRun, Outcome, Pair, Side
from otel_novaberg.search.language.clauses import Clause, clauses_of
from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.parser import ParsedQuestion, parse_period, parse_question
from otel_novaberg.search.language.refusals import refuse_everyday_questions, refuse_misreadings, refuse_unanswerable
from otel_novaberg.search.language.spelling import words_of
from otel_novaberg.search.language.subjects import Subject, subject_of
from otel_novaberg.search.language.tokens import Token
from otel_novaberg.search.query import Ask, Measure, NotUnderstood, Period, Query, Reading, Scope, Unit
from otel_novaberg.search.request import SearchRequest
from otel_novaberg.turns.conditions import ANY, Condition

_LAST_FEW_TURNS = 5
# The first of these that a question has is its kind.
_ASK_BY_CUE = {
    "unused": Ask.NEVER,
    "least": Ask.LEAST,
    "most": Ask.MOST,
    "average": Ask.MOST,
    "why": Ask.WHY,
    "count": Ask.COUNT,
    "course": Ask.COURSE,
    "first": Ask.FIRST,
    "latest": Ask.LATEST,
}
_FLAT_ROLES = {"node": (Role.NODE,), "key": (Role.KEY,), "value": (Role.VALUE, Role.EVENT, Role.OUTCOME)}
_MEASURES = (Measure.DURATION, Measure.TOKENS, Measure.CONFIDENCE)


def read_with_rules(request: SearchRequest, lexicon: Lexicon, now: datetime, pair: Pair | None) -> Query:
    """Read the request's question together with its flat fields. A period given apart replaces the question's."""
    parsed = parse_question(request.question, lexicon, now, pair)
    parsed.language = request.language or parsed.language
    if request.side:
        parsed.tokens = [token for token in parsed.tokens if token.cue not in ("i", "my", "you", "your")]
        parsed.tokens.insert(0, Token(text="", cue="i" if request.side is Side.USER else "you"))
    for field, roles in _FLAT_ROLES.items():
        if text := getattr(request, field):
            known = lexicon.meanings(phrase) if (phrase := words_of(text)) else []
            if not (meanings := [meaning for meaning in known if meaning.role in roles]):
                raise NotUnderstood("unplaced", text)
            parsed.tokens.append(Token(text=text, meanings=meanings))
    if request.kind not in (None, Ask.HAPPENED):
        parsed.tokens.append(Token(text="", cue="unused" if request.kind is Ask.NEVER else str(request.kind)))
    if request.word and not words_of(request.word):
        raise NotUnderstood("unplaced", request.word)
    parsed.topic += [request.word] if request.word else []
    parsed.period = parse_period(request.period, now) or parsed.period
    parsed.period = Period(turn_id=request.turn_id) if request.turn_id else parsed.period
    return build_query(parsed, lexicon, about_choices=bool(request.key))


def build_query(parsed: ParsedQuestion, lexicon: Lexicon, *, about_choices: bool = False) -> Query:
    """With *about_choices*, a tool stands for the key `tool`, which is what was asked for, and not for its calls."""
    refuse_unanswerable(parsed)
    cues = parsed.cues
    if "intentions" in cues:
        if parsed.names or parsed.topic or cues & {"i", "not", "never", "nothing"}:
            raise NotUnderstood("no_subject")
        return Query(ask=Ask.INTENTIONS, language=parsed.language)
    clauses, subjects = _subjects(parsed, lexicon)
    ask = _ask(parsed, clauses[0], subjects[0])
    reader = _Conditions(parsed, lexicon, ask, with_calls=not (about_choices or lexicon.catalog.lacks_calls))
    first, *others = map(reader.of, clauses, subjects)
    first = first.but(word=tuple(dict.fromkeys(parsed.topic)))
    if others and (link := clauses[1].link) in ("before", "after"):
        if first.negated or others[0].negated:
            raise NotUnderstood("two_things", *(token.text for token in parsed.names))
        first = first.but(**{link: 1})
    query = _measured(
        parsed, Query(where=() if first == Condition() else (first, *others), ask=ask, language=parsed.language)
    )
    query = replace(query, scope=_scope(parsed, lexicon))
    if others and query.scope is not Scope.ALL and "turn" not in cues and ask is Ask.HAPPENED:
        query = replace(query, unit=Unit.CONVERSATION)
    refuse_misreadings(parsed, query, lexicon)
    refuse_everyday_questions(parsed, query, lexicon)
    if not query.where and query.measure is Measure.MATCHES and ask is not Ask.COUNT:
        query = replace(query, ask=Ask.WHY, unit=Unit.TURN if query.scope is Scope.ALL else Unit.CONVERSATION)
    dimensions = [lexicon.profile.dimensions.get(key) for key in first.key]
    by_turn_value = ask in (Ask.MOST, Ask.LEAST, Ask.COURSE) or (first.negated and not subjects[0].label)
    is_manner = any(dimension and dimension.variety for dimension in dimensions)
    return replace(
        query,
        period=_period(parsed, query, subjects[0]),
        per_turn=dimensions[0].per_turn if by_turn_value and len(dimensions) == 1 and dimensions[0] else "all",
        reading=Reading(
            label="" if others else subjects[0].label,
            either_side=bool(first.key) and not first.side and (bool(first.node) or not cues & {"you", "your"}),
            tentative=bool(first.word)
            and (parsed.tentative or is_manner or not (first.names_something or first.status)),
            respelled=parsed.respelled,
            aside=parsed.aside,
        ),
    )


def _subjects(parsed: ParsedQuestion, lexicon: Lexicon) -> tuple[list[Clause], list[Subject]]:
    """Return the clauses with their subjects. "Which tone and style?" asks for each of the two, and not for both."""

    def subject(clause: Clause, cues: set[str]) -> Subject:
        alternatives = parsed.keywords or any(token.cue in cues for token in clause.tokens)
        return subject_of(clause.names, lexicon, parsed.language, alternatives=alternatives)

    clauses = clauses_of(parsed.tokens)
    subjects = [subject(clause, {"or"}) for clause in clauses]
    if clauses[-1].link == "and" and not clauses[1].negations and not parsed.cues & {"both", "turn", "conversations"}:
        first, second = subjects
        lists_them = bool(parsed.cues & {"count", "most", "least", "course", "which"}) or parsed.keywords
        if (lists_them and first.keys == second.keys) or (
            first.keys and second.keys and not (first.values or second.values)
        ):
            return [whole := Clause(parsed.tokens)], [subject(whole, {"and"})]
    if len(clauses) > 1 and any(
        subject.keys != (TOOL,) and subject.keys and not subject.values for subject in subjects
    ):
        raise NotUnderstood("two_things", *(token.text for token in parsed.names))
    return clauses, subjects


def _ask(parsed: ParsedQuestion, clause: Clause, subject: Subject) -> Ask:
    cues, negations = parsed.cues, {token.cue for token in clause.negations}
    wants_values = bool(subject.keys) and not (subject.values or subject.label)
    asks_for_some = "which" in cues or any(token.text in ("there", "any", "gibt", "gab") for token in parsed.tokens)
    selects_units = bool(cues & {"count", "why", "conversations"})
    if wants_values and not selects_units and ("never" in negations or ("not" in negations and asks_for_some)):
        return Ask.NEVER
    return next((ask for cue, ask in _ASK_BY_CUE.items() if cue in cues), Ask.HAPPENED)


class _Conditions:
    """Makes the condition of each clause of one question."""

    def __init__(self, parsed: ParsedQuestion, lexicon: Lexicon, ask: Ask, *, with_calls: bool) -> None:
        self._parsed, self._lexicon, self._ask, self._with_calls = parsed, lexicon, ask, with_calls

    def of(self, clause: Clause, subject: Subject) -> Condition:
        negated = self._is_negated(clause)
        causes = tuple(outcome for outcome in subject.outcomes if outcome in tuple(NotRun))
        status = tuple(CallStatus.NOT_RUN.value if outcome in causes else outcome for outcome in subject.outcomes)
        if len(causes) > 1 or (causes and (self._parsed.topic or len(status) > 1)):
            raise NotUnderstood("two_things", *(token.text for token in clause.names))
        self._parsed.topic += causes
        condition = Condition.model_construct(agent=subject.agents, status=status, negated=negated)
        if subject.models:
            return condition.but(model=subject.models, node=subject.nodes)
        if subject.keys == (TOOL,) and (status or (self._with_calls and not self._is_of_a_node(subject))):
            return self._of_a_tool(condition, clause, subject)
        if set(status) - set(Outcome):  # only a call succeeds or is rejected
            raise NotUnderstood("no_subject")
        values = subject.values
        if len(subject.keys) == 1 and not values and self._ask in (Ask.HAPPENED, Ask.COUNT, Ask.WHY, Ask.LATEST):
            # "Did you escalate?" asks for `escalated = true`.
            known = self._lexicon.catalog.values_of(subject.keys[0])
            values = ("true",) if known and known <= {"true", "false"} else ()
        is_the_users = set(subject.keys) - {TOOL} and _side(self._parsed, clause) is Side.USER
        return condition.but(
            node=subject.nodes, key=subject.keys, value=values, side=Side.USER if is_the_users else None
        )

    def _is_of_a_node(self, subject: Subject) -> bool:
        """Whether the profile says that the named node chooses the tools. Which node a call belongs to is not plain."""
        callers = {term.node for term in self._lexicon.profile.vocabulary.terms if term.key == TOOL}
        if subject.names_a_node and not callers & set(subject.nodes) and subject.nodes != ("agent",):
            raise NotUnderstood("two_things", *subject.nodes, TOOL)
        return bool(callers & set(subject.nodes))

    def _of_a_tool(self, condition: Condition, clause: Clause, subject: Subject) -> Condition:
        """A tool that is named as a deed, as in "Did you cancel it?", must have succeeded."""
        parsed, status = self._parsed, condition.status
        is_about_the_tool = "did" in parsed.cues and not any(token.text in ("make", "made") for token in parsed.tokens)
        is_a_deed = subject.values and not (
            is_about_the_tool or parsed.keywords or parsed.code_names or Role.KEY in parsed.roles
        )
        if "tried" in parsed.cues and not status:
            status = tuple(map(str, CallStatus))
        elif is_a_deed and not status:
            status = (CallStatus.OK.value,)
        elif Outcome.FAILED in status:
            status = (CallStatus.FAILED.value,)
        elif set(status) - set(CallStatus):
            raise NotUnderstood("two_things", *(token.text for token in clause.names))
        condition = condition.but(tool=subject.values or (ANY,), status=status)
        if not condition.negated or clause.link or parsed.cues & {"turn", "conversations"}:
            return condition
        # "Did it run without errors?" is answered by its failures, as most other turns did not call it.
        if self._ask is Ask.HAPPENED and "which" not in parsed.cues:
            return condition.but(negated=False)
        if not subject.outcomes and not subject.values:
            return condition
        raise NotUnderstood("two_things", *(token.text for token in (*clause.negations, *clause.names)))

    def _is_negated(self, clause: Clause) -> bool:
        """Whether turns without the subject are meant, as in "How often did it not?" but not in "Did it never?"."""
        negations, cues = clause.negations, self._parsed.cues
        if self._ask is Ask.NEVER:
            return False
        if len(negations) + (clause.link == "without") > 1:
            raise NotUnderstood("two_things", *(token.text for token in negations))
        selects = self._ask is not Ask.HAPPENED or bool(clause.link or cues & {"which", "conversations"})
        return clause.link == "without" or any(selects or token.cue in ("not", "without") for token in negations)


def _measured(parsed: ParsedQuestion, query: Query) -> Query:
    """Return *query* with the measure, the unit and the groups that the question asks for."""
    cues, first, ask = parsed.cues, query.first, query.ask
    query = replace(query, unit=Unit.CONVERSATION if "conversations" in cues else Unit.TURN)
    called = first.tool or first.model
    lists_calls = (len(called) > 1 or ANY in called) and not first.negated and len(query.where) == 1
    ranks = ask in (Ask.MOST, Ask.LEAST) and "average" not in cues
    group_by = ("tool" if first.tool else "model") if lists_calls and (ranks or "which" in cues) else ""
    if any(before.cue == "which" and "agent" in token.text for before, token in pairwise(parsed.tokens)) and called:
        group_by = "agent"
    if measures := [measure for measure in _MEASURES if measure in cues]:
        is_plain = not (
            first.key or first.negated or first.word or (first.status and not called) or len(query.where) > 1
        )
        is_kept = not (first.tool and measures[0] is not Measure.DURATION)
        is_whole = ask in (Ask.HAPPENED, Ask.COUNT) or "average" in cues or (ranks and bool(group_by))
        if (
            len(measures) > 1
            or not (is_plain and is_kept and is_whole)
            or cues & {"node", "conversations"} - ({"node"} if first.node else set())
        ):
            raise NotUnderstood(
                "two_things", *(token.text for token in parsed.tokens if token.meanings or token.cue in measures)
            )
        asks_which = any(token.text.startswith(("which", "welche")) for token in parsed.tokens)
        if asks_which and not group_by:
            raise NotUnderstood("no_subject")
        return replace(query, measure=measures[0], ask=Ask.COUNT, group_by=group_by if asks_which else "")
    if ask not in (Ask.HAPPENED, Ask.COUNT, Ask.MOST, Ask.LEAST) or not called or first.negated:
        return query
    counts_units = any(
        before.cue == "count" and token.cue in ("turn", "conversations") for before, token in pairwise(parsed.tokens)
    )
    counts_calls = (ask is Ask.COUNT or bool(group_by)) and not (
        counts_units or "conversations" in cues or len(query.where) > 1
    )
    return replace(query, measure=Measure.CALLS if counts_calls else Measure.MATCHES, group_by=group_by)


def _scope(parsed: ParsedQuestion, lexicon: Lexicon) -> Scope:
    """For a host that names no conversations, "this conversation" is all that the pair has said."""
    if "previous_conversation" in parsed.cues:
        return Scope.PREVIOUS_CONVERSATION
    if "first_conversation" in parsed.cues:
        return Scope.FIRST_CONVERSATION
    return Scope.CONVERSATION if "this_conversation" in parsed.cues and lexicon.catalog.has_conversations else Scope.ALL


def _side(parsed: ParsedQuestion, clause: Clause) -> Side:
    """Return whose value is meant. A possessive before a name decides; without one, the sentence's subject does."""
    tokens = [token for token in clause.tokens if token.cue not in ("filler", "most", "least", "latest", "first")]
    owners = {before.cue for before, token in pairwise(tokens) if token.meanings} & {"my", "your"}
    cues = parsed.cues
    subjects = [token.cue for token in tokens if token.cue in ("i", "you") and token.text not in ("dir", "dich")]
    if len(owners) > 1 or ("or" in cues and len(set(subjects)) > 1):
        raise NotUnderstood("two_things", *(token.text for token in tokens if token.cue in ("i", "you", "my", "your")))
    if clause.link and not (owners or subjects):  # "Was I sad and direct?"
        return _side(parsed, Clause(parsed.tokens))
    if owners:
        return Side.USER if owners == {"my"} else Side.AGENT
    at_me = any(before.text == "bei" and token.cue == "me" for before, token in pairwise(tokens))
    seen_in_user = "perceived" in cues and ("me" in cues or "my" in cues or "you" in cues)
    values_at_me = at_me and not subjects and parsed.roles <= {Role.KEY, Role.VALUE}
    return Side.USER if subjects[:1] == ["i"] or seen_in_user or values_at_me else Side.AGENT


def _period(parsed: ParsedQuestion, query: Query, subject: Subject) -> Period:
    period, ask = parsed.period, query.ask
    if ask is Ask.WHY and (period is None or period.vague):
        if Role.MANNER in parsed.roles:
            return Period(last_turns=_LAST_FEW_TURNS)
        if not query.where and query.unit is Unit.TURN:
            return Period(last_turns=1)
    # "Why was the answer rejected?" means the last one that was.
    about_this_turn = ask is Ask.HAPPENED or (ask is Ask.WHY and not (subject.label or subject.values))
    if period is None and "that_turn" in parsed.cues and (about_this_turn or query.measure in _MEASURES):
        return Period(last_turns=1)
    return period or Period(whole_log=ask is Ask.FIRST)
