"""Checks what a reply states against the rows of an answer, clause by clause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from otel_novaberg.model.record import TOOL, CallStatus, NotRun, Outcome
from otel_novaberg.search.answer import Answer, Status
from otel_novaberg.search.backing_facts import Facts
from otel_novaberg.search.language import calendar_words
from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.periods import take_period
from otel_novaberg.search.language.spelling import WORD, folded
from otel_novaberg.search.language.tokens import Token, tokens_of
from otel_novaberg.search.language.tool_names import with_tool_names
from otel_novaberg.search.query import Ask, NotUnderstood
from otel_novaberg.turns.conditions import RAN

_CLAUSE = re.compile(
    r"(?<!\d)[.,:](?:\s|$)|(?<=\d),\s|(?<=\d{4})\.\s|[;!?\n()–—]|\s(?:-|aber|sondern|but|und|and|while|waehrend)\s"
)
_ADMITS = re.compile(
    r"weiss (?:ich|es) (?:\w+ )?nicht|ich weiss (?:\w+ )?nicht|kann ich (?:\w+ ){0,3}nicht|keine? (?:aufzeichnung"
    r"|eintr)"
    r"|(?:do not|don't|cannot|can't) (?:know|tell|say)|no record|not (?:sure|recorded)|nicht (?:aufgezeichnet|sicher)"
)
_BECAUSE = re.compile(r"\b(?:because|due to|the reason (?:was|is)|weil|wegen|denn|der grund war)\b")
_COUNT = re.compile(
    rf"(?<![\w.:=/-])(?P<digits>\d+(?:[.,]\d+)*)(?![:/-]?\d|[a-z_]*\d|-[a-z]{{4}})(?P<percent> ?(?:%|prozent|percent))?"
    rf"|\b(?P<word>(?!ein|an?\b|one\b)(?:{calendar_words.NUMBER}))(?: ?mal\b|\b)|\b(?P<twice>twice)\b"
)
_THOUSANDS = re.compile(r"(?<=\d)[.,](?=\d{3}(?!\d))")
_OUT_OF = re.compile(r"\b(?:von|aus|of|among|across)(?: (?:den|insgesamt|the|all|my|our|meinen|unseren))* $")
_TURN_ID = re.compile(r"(?i:turn) [\w.:-]*\d[\w-]*")
_YES = re.compile(r"\W*(?:yes|yep|ja|jawohl)\b(?! ?, ?(?:but|aber)\b)")
_NEGATIONS = ("not", "nothing", "never", "without", "unused")
_VAGUE = ("paar", "einige", "wenigen", "few", "several", "couple", "half", "halben")
_ASKED_FOR = tuple(map(str, CallStatus))

StatementKind = Literal["node", "value", "count", "time", "call", "reason", "claim"]


@dataclass(frozen=True)
class Statement:
    kind: StatementKind
    text: str
    backed: bool


@dataclass(frozen=True)
class Backing:
    """A reply's checked statements, and those that the rows neither bear out nor contradict. Omissions are not seen."""

    statements: Sequence[Statement]
    unchecked: Sequence[Statement] = ()

    @property
    def share(self) -> float | None:
        """The share of all statements that are backed. A reply with none that could be checked has no share."""
        backed = sum(statement.backed for statement in self.statements)
        return backed / (len(self.statements) + len(self.unchecked)) if self.statements else None

    @property
    def unbacked(self) -> list[Statement]:
        return [statement for statement in self.statements if not statement.backed]


def check(reply: str, answer: Answer, lexicon: Lexicon, now: datetime) -> Backing:
    # What the reply repeats word for word from the answer's own text or a reason claims nothing of its own.
    text, knows = reply, answer.status in (Status.FOUND, Status.NONE)
    for repeated in (
        answer.reading,
        *answer.notes,
        *(row["reason"] or "" for row in answer.rows),
        "" if knows else answer.headline,
    ):
        text = text.replace(repeated, " ") if len(repeated) > 10 else text
    for turn_id in sorted({row["turn_id"] for row in answer.rows if "turn_id" in row}, key=len, reverse=True):
        text = re.sub(rf"(?i:turn) {re.escape(turn_id)}(?!\w)", " ", text)
    text = re.sub(r'"[^"\n]*"', " ", folded(_TURN_ID.sub(" ", text))).replace("n't", " not")
    checker = _Checker(Facts(answer, now), lexicon)
    if answer.headline in reply and knows:
        text = text.replace(folded(answer.headline), " ")
        checker.statements.append(Statement("claim", answer.headline, True))
    for sentence in re.split(r"(?<=[a-z][.!?])\s", text):
        if not _ADMITS.search(sentence.replace("do not", "don't").replace("ca not", "can't")) or re.search(
            r"\b(aber|but)\b", sentence
        ):
            checker.read(sentence)
    # A plain "yes" needs a match, unless the reply goes on to say what the rows do show.
    says_yes = _YES.match(text) and answer.query and answer.query.ask is not Ask.NEVER
    if says_yes and answer.status is not Status.FOUND and all(s.kind in ("node", "time") for s in checker.statements):
        checker.statements.append(Statement("claim", WORD.findall(text)[0], False))
    return Backing(tuple(dict.fromkeys(checker.statements)), tuple(dict.fromkeys(checker.unchecked)))


@dataclass
class _Checker:
    facts: Facts
    lexicon: Lexicon
    statements: list[Statement] = field(default_factory=list)
    unchecked: list[Statement] = field(default_factory=list)
    tools: Sequence[str] = ()  # those named last, which "it failed" is about

    def read(self, sentence: str) -> None:
        claim, *reasons = _BECAUSE.split(sentence, maxsplit=1)
        for clause in _CLAUSE.split(claim):
            self.statements += self._in_clause(" ".join(clause.split()))
        for reason in reasons:
            words = [token.text for token in self._tokens(reason) if not token.cue and len(token.text) > 3]
            # A reason may be put in other words, so one that the rows do not have is unchecked, and not false.
            if words and 2 * sum(map(self.facts.mentions, words)) >= len(words):
                self.statements.append(Statement("reason", reason.strip(), True))
            elif words:
                self.unchecked.append(Statement("reason", reason.strip(), False))

    def _tokens(self, text: str) -> list[Token]:
        tokens = list(tokens_of(WORD.findall(text), self.lexicon, self.facts.answer.language))
        return with_tool_names(tokens, self.lexicon)

    def _in_clause(self, clause: str) -> Iterator[Statement]:
        facts = self.facts
        try:
            period, rest = take_period(clause, facts.now)
        except NotUnderstood:
            period, rest = None, re.sub(r"\d+[.:-][\d.:-]+", " ", clause)
        tokens = self._tokens(rest)
        names = [token for token in tokens if token.meanings and not token.cue]
        denies = any(token.cue in _NEGATIONS for token in tokens)
        numbers = list(_numbers(re.sub(r"\w+=\S+", " ", rest)))
        denies = denies or [number for _, number, _, _ in numbers] == [0]
        if period and (period.since or period.until):
            is_asked = facts.covers(period) and bool(facts.answer.query and facts.answer.query.period.since)
            backed = facts.covers(period) if denies or not facts.answer.rows else facts.has_row_in(period)
            yield Statement(
                "time",
                " ".join(word for word in clause.split() if word not in rest.split()),
                backed or (is_asked and denies),
            )
        if facts.has_calls and (endings := self._endings(tokens, names, "_" in rest)):
            tools = self.tools or facts.tools
            happened = (
                facts.calls(tools, endings) > 0
                if denies
                else all(facts.calls([tool], endings) for tool in self.tools) and facts.calls(tools, endings) > 0
            )
            # Where several conditions were asked, a denial may be of their meeting in one turn.
            is_of_the_query = denies and len(facts.asked) > 1
            backed = is_of_the_query or (not happened and facts.covers_tools(tools) if denies else happened)
            yield Statement("call", clause, backed)
            counts, wholes = (
                facts.counts_of_calls(tools, endings),
                {facts.calls(tools, _ASKED_FOR), facts.calls(tools, RAN)},
            )
            counts |= wholes if endings == RAN else set()
            names = [token for token in names if not token.names_a_call and Role.OUTCOME not in token.roles]
        else:
            counts, wholes = facts.counts_of([m for token in names for m in token.meanings if m.picks]), set()
        yield from filter(None, (self._of_a_name(token, denies) for token in names))
        is_bare = not any(meaning.picks for token in names for meaning in token.meanings) and not wholes
        if is_bare and facts.has_calls:
            counts |= {facts.calls(self.tools or facts.tools, endings) for endings in (RAN, _ASKED_FOR)}
        for text, number, is_percent, is_a_whole in numbers:
            # The number of all turns backs "3 of 42" and "in 42 turns, never", but not "42 times".
            totals = {facts.answer.turns, *wholes} - {0}
            if is_percent:
                backed = any(abs(100 * count / total - number) < 1 for count in counts for total in totals)
            else:
                backed = number in counts or (number in totals and (denies or is_bare or is_a_whole))
            yield Statement("count", text, backed or facts.is_a_measure(number))

    def _endings(self, tokens: Sequence[Token], names: Sequence[Token], as_code: bool) -> Sequence[str]:
        """Return how the clause says that a call ended, or nothing if it is not about a call."""
        named = [value for token in names for m in token.meanings for key, value in m.picks if key == TOOL]
        self.tools = list(dict.fromkeys(named)) or self.tools
        said = {outcome for token in names for m in token.meanings for outcome in m.outcomes}
        cues = {token.cue for token in tokens}
        if endings := [ending for ending in (*CallStatus, *NotRun) if ending in said]:
            return endings
        if not named or Outcome.INTERRUPTED in said:
            return ()
        is_about_the_tool = as_code or "did" in cues or any(token.role is Role.KEY for token in names)
        return _ASKED_FOR if "tried" in cues else RAN if is_about_the_tool else [CallStatus.OK]

    def _of_a_name(self, token: Token, denies: bool) -> Statement | None:
        facts, meanings = self.facts, [meaning for meaning in token.meanings if not (meaning.loose or meaning.model)]
        roles = {meaning.role for meaning in meanings}
        if not roles or min(roles) in (Role.KEY, Role.AGENT, Role.MANNER) or (facts.has_calls and token.names_a_call):
            return None
        if min(roles) is Role.NODE:
            return Statement("node", token.text, any(meaning.node in facts.nodes for meaning in meanings))
        happened = any(map(facts.happened, meanings))
        if denies and not facts.first.negated:
            return Statement("value", f"not {token.text}", not happened and any(map(facts.was_looked_for, meanings)))
        everyday = self.lexicon.profile.vocabulary.needs_key
        if not happened and all(meaning.picks and meaning.picks[0][0] in everyday for meaning in meanings):
            return None
        return Statement("value", token.text, happened or (denies and facts.knows))


def _numbers(text: str) -> Iterator[tuple[str, float, bool, bool]]:
    """Yield each number with its text, whether it is a percentage, and whether it is the whole of "3 of 42"."""
    for match in _COUNT.finditer(text):
        digits = _THOUSANDS.sub("", match["digits"] or "")[:18].replace(",", ".")
        if digits.count(".") < 2 and not any(word in match[0] for word in _VAGUE):
            number = 2 if match["twice"] else float(digits) if digits else calendar_words.number(match["word"][:18])
            yield match[0], number, bool(match["percent"]), bool(_OUT_OF.search(text, 0, match.start()))
