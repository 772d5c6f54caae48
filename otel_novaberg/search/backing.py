"""Checks what a reply states against the rows of an answer, clause by clause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from otel_novaberg.model.record import TOOL, CallStatus, NotRun, Outcome
from otel_novaberg.search.answer import Answer, Status
from otel_novaberg.search.backing_facts import Facts
from otel_novaberg.search.language import calendar_words
from otel_novaberg.search.language.lexicon import Lexicon, Meaning, Role
from otel_novaberg.search.language.parser import guess_language
from otel_novaberg.search.language.periods import take_period
from otel_novaberg.search.language.spelling import WORD, folded
from otel_novaberg.search.language.tokens import Token, tokens_of
from otel_novaberg.search.language.tool_names import with_tool_names
from otel_novaberg.search.query import Ask, NotUnderstood, Period, Unit
from otel_novaberg.turns.conditions import RAN, Condition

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
_UNIT = re.compile(
    r"(?: (?:von|of|out of|aus)(?: \w+)? \d+)?(?: (?:of (?:our|the|my)|unserer|der|different|separate|verschiedenen))? "
    r"(?:(?P<turn>turns?)|(?P<conversation>conversations?|chats?|gespraech\w*))\b"
)
_CALLS = re.compile(r"(?: \w+)?[ -]\w*(?:calls?|aufruf\w*)\b")
_ALL = re.compile(r"(?<!at )\b(?:all|every|always|alle|jede[rn]?|immer|saemtliche)\b(?! (?:in all|\d))")
_ONLY = re.compile(r"\b(?:only|nur|ausschliesslich)\b(?! (?:\d|ein|once|twice|zwei|drei))(?!.*\b(?:once|einmal|\d+)\b)")
_LISTS = re.compile(r"\w,(?<!^ja,)(?<!^yes,)(?<!^no,)(?<!^nein,)|\b(?:and|und|sowie)\b")
_COMPARES = re.compile(r"\b(?:than|more|less|oefter|haeufiger|seltener|mehr|second|zweit\w+|followed|gefolgt)\b")
_FIRST_OR_LAST = re.compile(
    r"\b(?:first|last|latest|(?:aller)?erste\w?|letzte\w?) (?:\w+ )?(?:call|attempt|try|aufruf|versuch)"
)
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
    other_turns = _TURN_ID.findall(text)
    text = re.sub(r'"[^"\n]*"', " ", folded(_TURN_ID.sub(" ", text))).replace("n't", " not")
    checker = _Checker(Facts(answer, now), lexicon, guess_language(reply, lexicon))
    # Where the answer is one turn, another is wrong. A list of rows may have left it out.
    is_one_turn = answer.query and answer.query.ask in (Ask.LATEST, Ask.FIRST)
    (checker.statements if is_one_turn else checker.unchecked).extend(
        Statement("claim", turn, False) for turn in other_turns
    )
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
    language: str  # of the reply, which need not be that of the answer
    statements: list[Statement] = field(default_factory=list)
    unchecked: list[Statement] = field(default_factory=list)
    tools: Sequence[str] = ()  # those named last, which "it failed" is about
    endings: Sequence[str] = ()  # what the clause at hand says came of them
    denies: bool = False
    is_of_one: bool = False  # the sentence is about the first or the last call
    names_one: bool = False  # the sentence is no list

    def read(self, sentence: str) -> None:
        self.endings, self.denies, self.names_one = (), False, not _LISTS.search(sentence)
        self.is_of_one = bool(_FIRST_OR_LAST.search(sentence))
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
        tokens = list(tokens_of(WORD.findall(text), self.lexicon, self.language))
        return with_tool_names(tokens, self.lexicon)

    def _in_clause(self, clause: str) -> Iterator[Statement]:
        facts = self.facts
        try:
            period, rest = take_period(clause, facts.now)
        except NotUnderstood:
            period, rest = None, re.sub(r"\d+[.:-][\d.:-]+", " ", clause)
        tokens = self._tokens(rest)
        names = [token for token in tokens if token.meanings and not token.cue]
        numbers = list(_numbers(re.sub(r"\w+=\S+", " ", rest)))
        # The next item of a list, as in "I never used A, B or C", has what was said of the first.
        goes_on = bool(names) and not numbers and all(map(_is_of_a_list, tokens))
        if not goes_on:
            self.denies = any(token.cue in _NEGATIONS for token in tokens) or [n.value for n in numbers] == [0]
        endings = self._endings(tokens, names, "_" in rest) if facts.has_calls else ()
        self.endings = endings = (self.endings or endings) if goes_on and endings else endings
        if period and (period.since or period.until):
            yield self._of_a_period(period, " ".join(word for word in clause.split() if word not in rest.split()))
        if claim := self._of_a_rank(clause, tokens):
            yield claim
        if endings:
            yield self._of_calls(clause)
            names = [token for token in names if not token.names_a_call and Role.OUTCOME not in token.roles]
        yield from filter(None, (self._of_a_name(token, self.denies) for token in names))
        values = [meaning for token in names for meaning in token.meanings if meaning.picks]
        yield from (self._of_a_number(number, values) for number in numbers)

    def _of_a_period(self, period: Period, words: str) -> Statement:
        facts = self.facts
        is_asked = facts.covers(period) and bool(facts.answer.query and facts.answer.query.period.since)
        backed = facts.covers(period) if self.denies or not facts.answer.rows else facts.has_row_in(period)
        return Statement("time", words, backed or (is_asked and self.denies))

    def _of_a_rank(self, clause: str, tokens: Sequence[Token]) -> Statement | None:
        """Check "mostly A", "A least" and "only A" against the answer's list of names."""
        ranking, cues = self.facts.ranking(), {token.cue for token in tokens}
        named = {
            name
            for meaning in (meaning for token in tokens for meaning in token.meanings)
            for name in (meaning.model, meaning.agent, *(value for _, value in meaning.picks))
            if name in ranking
        }
        if len(ranking) < 2 or not named or self.denies or _COMPARES.search(clause):
            return None
        if ranks := cues & {"most", "least"}:
            extreme = (min if "least" in ranks else max)(ranking.values())
            return Statement("claim", clause, any(ranking[name] == extreme for name in named))
        return Statement("claim", clause, False) if self.names_one and _ONLY.search(clause) else None

    def _of_calls(self, clause: str) -> Statement:
        facts, endings = self.facts, self.endings
        tools = self.tools or facts.tools
        count = facts.calls(tools, endings)
        if _ALL.search(clause) and endings not in (RAN, _ASKED_FOR):
            is_all = 0 < count == facts.calls(tools, _ASKED_FOR)
            return Statement("call", clause, facts.covers_tools(tools) and is_all != self.denies)
        query, rows = facts.answer.query, facts.answer.rows
        if query and query.ask in (Ask.LATEST, Ask.FIRST) and self.is_of_one and len(rows) == 1:
            return Statement("call", clause, (rows[0].get("status") in endings) != self.denies)
        if not self.denies:
            return Statement("call", clause, count > 0 and all(facts.calls([tool], endings) for tool in self.tools))
        # Where several conditions were asked, a denial may be of their meeting in one turn.
        return Statement("call", clause, len(facts.asked) > 1 or (not count and facts.covers_tools(tools)))

    def _of_a_number(self, number: "_Number", values: Sequence[Meaning]) -> Statement:
        facts, endings = self.facts, self.endings
        tools = self.tools or facts.tools
        wholes = {facts.calls(tools, _ASKED_FOR), facts.calls(tools, RAN)} if facts.has_calls else set()
        if number.unit and facts.has_calls:
            counts = facts.counts_in(number.unit, self.tools)
        elif endings:
            counts = facts.counts_of_calls(tools, endings, or_turns=number.is_vague)
            counts |= wholes if endings == RAN else set()
        elif facts.has_calls and not number.is_vague:
            counts = facts.counts_of_calls(tools, facts.first.statuses, or_turns=False)
        else:
            counts = facts.counts_of(values) | (set() if values or facts.first.status else wholes)
        # The number of all turns backs "3 of 42" and "in 42 turns, never", but not "42 times".
        totals = {facts.answer.turns, *wholes} - {0}
        if number.is_percent:
            backed = any(abs(100 * count / total - number.value) < 1 for count in counts for total in totals)
        else:
            is_bare = not (values or endings or facts.asked)
            is_a_total = self.denies or is_bare or number.is_a_whole
            backed = number.value in counts or (number.value in totals and is_a_total)
        return Statement("count", number.text, backed or facts.is_a_measure(number.value))

    def _endings(self, tokens: Sequence[Token], names: Sequence[Token], as_code: bool) -> Sequence[str]:
        """Return how the clause says that a call ended, or nothing if it is not about a call."""
        named = [value for token in names for m in token.meanings for key, value in m.picks if key == TOOL]
        self.tools = list(dict.fromkeys(named)) or self.tools
        said = {outcome for token in names for m in token.meanings for outcome in m.outcomes}
        cues = {token.cue for token in tokens}
        if CallStatus.OK in said and CallStatus.NOT_RUN in said:  # "it never ran successfully"
            self.denies = True
            return [CallStatus.OK]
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
            is_about_its_runs = facts.first == Condition(node=facts.first.node) and len(facts.asked) == 1
            ran_after_all = denies and is_about_its_runs and facts.answer.status is Status.FOUND
            return Statement("node", token.text, any(m.node in facts.nodes for m in meanings) and not ran_after_all)
        happened = any(map(facts.happened, meanings))
        if denies and not facts.first.negated:
            return Statement("value", f"not {token.text}", not happened and any(map(facts.was_looked_for, meanings)))
        everyday = self.lexicon.profile.vocabulary.needs_key
        if not happened and all(meaning.picks and meaning.picks[0][0] in everyday for meaning in meanings):
            return None
        return Statement("value", token.text, happened or (denies and facts.knows))


class _Number(NamedTuple):
    text: str
    value: float
    is_percent: bool
    is_a_whole: bool  # the 42 of "3 of 42"
    unit: Unit | None  # "in 3 turns"
    is_vague: bool  # "3 times" may be of calls or of turns


def _numbers(text: str) -> Iterator[_Number]:
    for match in _COUNT.finditer(text):
        digits = _THOUSANDS.sub("", match["digits"] or "")[:18].replace(",", ".")
        if digits.count(".") < 2 and not any(word in match[0] for word in _VAGUE):
            value = 2 if match["twice"] else float(digits) if digits else calendar_words.number(match["word"][:18])
            unit = _UNIT.match(text, match.end())
            yield _Number(
                match[0],
                value,
                bool(match["percent"]),
                bool(_OUT_OF.search(text, 0, match.start())),
                Unit(str(unit.lastgroup)) if unit else None,
                not _CALLS.match(text, match.end()),
            )


def _is_of_a_list(token: Token) -> bool:
    return token.cue in ("filler", "determiner", "your", "my", "or") or (not token.cue and token.is_a_thing)
