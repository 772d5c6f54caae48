"""Checks the nodes, values, counts and times that a reply states against the rows of an answer."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean
from typing import Literal

from otel_novaberg.model.record import USER_KEY_PREFIX
from otel_novaberg.search.answer import Answer, Status
from otel_novaberg.search.language import calendar_words
from otel_novaberg.search.language.lexicon import Lexicon, Meaning, Role
from otel_novaberg.search.language.periods import take_period
from otel_novaberg.search.language.spelling import WORD, folded
from otel_novaberg.search.language.tokens import Token, tokens_of
from otel_novaberg.search.query import NotUnderstood, Period

_CLAUSE = re.compile(r"(?<!\d)[.,:](?:\s|$)|(?<=\d),\s|(?<=\d{4})\.\s|[;!?\n]|\s(?:aber|sondern|but)\s")
_ADMITS = re.compile(
    r"weiss (?:ich|es) (?:\w+ )?nicht|ich weiss (?:\w+ )?nicht|(?:do not|don't|cannot|can't) (?:know|tell)"
)
_COUNT = re.compile(
    rf"(?<![\w.:=/-])(?P<digits>\d+)(?![.:/-]?\d|[a-z_]*\d|-[a-z]{{4}})(?P<percent> ?(?:%|prozent|percent))?"
    rf"|\b(?P<word>(?!ein|an?\b|one\b)(?:{calendar_words.NUMBER}))(?: ?mal\b|\b)|\b(?P<twice>twice)\b"
)
_OUT_OF = re.compile(r"\b(?:von|aus|of|among)(?: (?:den|insgesamt|the|all|my|our))* $")
_NEGATIONS = ("not", "nothing", "never", "without", "unused")
_VAGUE = ("paar", "einige", "wenigen", "few", "several", "couple", "half", "halben")


@dataclass(frozen=True)
class Statement:
    kind: Literal["node", "value", "count", "time"]
    text: str
    backed: bool


@dataclass(frozen=True)
class Backing:
    """A reply's checked statements. Causes, paraphrases, omissions and links between statements are not checked."""

    statements: Sequence[Statement]

    @property
    def share(self) -> float | None:
        """The share of the statements that are backed. A reply with none to check has no share."""
        return fmean(statement.backed for statement in self.statements) if self.statements else None

    @property
    def unbacked(self) -> list[Statement]:
        return [statement for statement in self.statements if not statement.backed]


def check(reply: str, answer: Answer, lexicon: Lexicon, now: datetime) -> Backing:
    # What the reply repeats word for word from the notes or a reason claims nothing of its own.
    text = reply
    for repeated in (answer.reading, *answer.notes, *(row["reason"] or "" for row in answer.rows)):
        text = text.replace(repeated, " ") if len(repeated) > 10 else text
    if answer.status not in (Status.FOUND, Status.NONE):
        text = text.replace(answer.headline, " ")
    for turn_id in sorted({row["turn_id"] for row in answer.rows}, key=len, reverse=True):
        text = re.sub(rf"(?i:turn) {re.escape(turn_id)}(?!\w)", " ", text)
    facts = _Facts(answer, now)
    statements: list[Statement] = []
    for sentence in re.split(r"(?<=[a-z][.!?])\s", re.sub(r'"[^"\n]*"', " ", folded(text))):
        if not _ADMITS.search(sentence) or re.search(r"\b(aber|but)\b", sentence):
            for clause in _CLAUSE.split(sentence):
                statements += _statements(" ".join(clause.split()), facts, lexicon)
    return Backing(tuple(dict.fromkeys(statements)))


def _statements(clause: str, facts: "_Facts", lexicon: Lexicon) -> Iterator[Statement]:
    try:
        period, rest = take_period(clause, facts.now)
    except NotUnderstood:
        period, rest = None, re.sub(r"\d+[.:-][\d.:-]+", " ", clause)
    tokens = list(tokens_of(WORD.findall(rest), lexicon, facts.answer.language))
    names = [token for token in tokens if token.meanings and not token.cue]
    denies = any(token.cue in _NEGATIONS for token in tokens)
    yield from filter(None, (facts.statement_for(token, denies, lexicon) for token in names))
    if period and (period.since or period.until):
        backed = facts.covers(period) if denies or not facts.answer.rows else facts.has_row_in(period)
        yield Statement("time", " ".join(word for word in clause.split() if word not in rest.split()), backed)
    values = [meaning for token in names for meaning in token.meanings if meaning.picks]
    for match in _COUNT.finditer(rest := re.sub(r"\w+=\S+", " ", rest)):
        if not any(word in match[0] for word in _VAGUE):
            number = 2 if match["twice"] else int(calendar_words.number((match["digits"] or match["word"])[:18]))
            # The number of all turns backs "3 of 42" and "in 42 turns, never", but not "42 times".
            is_the_whole = denies or not values or bool(_OUT_OF.search(rest, 0, match.start()))
            of_all = is_the_whole and number == facts.answer.turns > 0
            backed = facts.has_count(number, values, percent=bool(match["percent"])) or of_all
            yield Statement("count", match[0], backed)


class _Facts:
    """The nodes, values, counts and times that an answer supports."""

    def __init__(self, answer: Answer, now: datetime) -> None:
        self.answer = answer
        self.now = now
        self._knows = answer.status in (Status.FOUND, Status.NONE)
        self._subject = answer.plan.subject if answer.plan and self._knows else None
        self._nodes = {row["node"] for row in answer.rows}
        self._outcomes = {row["outcome"] for row in answer.rows}
        self._picks = {(key, value) for key, counts in answer.counts.items() for value in counts}
        for row in answer.rows:
            for key, value in row["choice"].items():
                values = value if isinstance(value, list) else [value]
                self._picks |= {(key.removeprefix(USER_KEY_PREFIX), str(item)) for item in values}

    def statement_for(self, token: Token, denies: bool, lexicon: Lexicon) -> Statement | None:
        meanings = [meaning for meaning in token.meanings if not meaning.loose]
        roles = {meaning.role for meaning in meanings}
        if not roles or min(roles) is Role.KEY or roles == {Role.MANNER}:
            return None
        if min(roles) is Role.NODE:
            nodes = self._nodes | set(self._subject.nodes if self._subject else ())
            return Statement("node", token.text, any(meaning.node in nodes for meaning in meanings))
        happened = any(self._happened(meaning) for meaning in meanings)
        if denies and not (self._subject and self._subject.negated):
            return Statement("value", f"not {token.text}", not happened and any(map(self._was_looked_for, meanings)))
        everyday = lexicon.profile.vocabulary.needs_key
        if not happened and all(meaning.picks and meaning.picks[0][0] in everyday for meaning in meanings):
            return None
        return Statement("value", token.text, happened or (denies and self._knows))

    def _happened(self, meaning: Meaning) -> bool:
        if meaning.picks:
            return not self._picks.isdisjoint(meaning.picks)
        if meaning.outcomes:
            return not self._outcomes.isdisjoint(meaning.outcomes)
        return any(key in meaning.keys for key, _ in self._picks) if meaning.keys else meaning.node in self._nodes

    def _was_looked_for(self, meaning: Meaning) -> bool:
        """Whether the search would have found *meaning*. Only then does it support a denial."""
        if not (subject := self._subject):
            return False
        if meaning.picks:
            has_keys = all(key in subject.keys for key, _ in meaning.picks)
            return has_keys and (not subject.picks or set(meaning.picks) <= set(subject.picks))
        if meaning.outcomes:
            return set(meaning.outcomes) <= set(subject.outcomes)
        return meaning.keys == subject.keys and not subject.picks and meaning.node in ("", *subject.nodes)

    def covers(self, period: Period) -> bool:
        answer = self.answer
        if not (answer.since and answer.until and answer.plan):
            return False
        since, slack = answer.plan.period.since or answer.since, timedelta(minutes=5)
        return (period.since or since) >= since - slack and (period.until or self.now) <= answer.until + slack

    def has_row_in(self, period: Period) -> bool:
        return any(
            (period.since or row["time"]) <= row["time"] and (not period.until or row["time"] < period.until)
            for row in self.answer.rows
        )

    def has_count(self, number: int, values: Sequence[Meaning], *, percent: bool) -> bool:
        """Whether the answer has this count. A number that stands beside a value must be that value's count."""
        answer = self.answer
        if not self._knows:
            return False
        by_value = {(key, value): turns for key, counts in answer.counts.items() for value, turns in counts.items()}
        own = {by_value[m.picks[0]] for m in values if len(m.picks) == 1 and m.picks[0] in by_value}
        general = not own or any(len(meaning.picks) > 1 for meaning in values) or len(by_value) == 1
        counts = (own or set(by_value.values())) | ({answer.matches, answer.total_rows} if general else set())
        if percent:
            return any(abs(100 * count / answer.turns - number) < 1 for count in counts)
        return number in counts
