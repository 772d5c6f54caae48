"""Parses a question into its language, period, tokens and topic. No word is dropped unread."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from otel_novaberg.model.record import NO_PAIR, Pair
from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.periods import take_period
from otel_novaberg.search.language.phrases import LANGUAGES, grammar, rewrites
from otel_novaberg.search.language.spelling import WORD, folded, words_of
from otel_novaberg.search.language.tokens import Token, tokens_of
from otel_novaberg.search.language.tool_names import with_tool_names
from otel_novaberg.search.query import NotUnderstood, Period

_TURN_ID = re.compile(
    r"""(?i)\b(?:turn|case|fall|vorgang|ticket)(?:[ _-]?id)?[ :=#]+"""
    r"""["'„“]?((?=[\w.:-]*(?:\d|[_-]\w))\w+(?:[.:-]\w+)*)["'“”]?"""
)
_QUOTED = re.compile(r"""["„“»«]([^"„“”»«]{1,80})["“”»«]|(?<!\w)['‚‘]([^'‚‘’]{1,80})['‘’](?!\w)""")
_CODE_NAME = re.compile(r"(?<!\w)[^\W_]+(?:_[^\W_]+)+")
_SENTENCE_CUES = {"aux", "becomes", "which", "you", "your", "i", "my", "determiner", "why"}
_BEFORE_A_NOUN = ("determiner", "filler", "my", "about", "word")
_WEAK_PREPOSITIONS = ("an", "am", "nach", "auf", "to", "over", "of")
_MAX_TYPOS = 3
_AFTER_A_REMARK = re.compile(r"([^?]*[^\W\d]{3}[.!…]+)\s+([^?]+\?*)")
_POINTING_BACK = (
    *("da", "dabei", "damals", "daran", "darauf", "davon", "dazu", "dagegen", "dort", "ihr"),
    *("it", "there", "then", "them"),
)


@dataclass(kw_only=True)
class ParsedQuestion:
    """What a question says, before it is checked. The typed fields of a tool call add to it."""

    language: str
    tokens: list[Token] = field(default_factory=list)
    period: Period | None = None
    topic: list[str] = field(default_factory=list)
    tentative: bool = False  # the topic's words may not be meant as a topic
    keywords: bool = True  # the question is a list of keywords and not a sentence
    respelled: dict[str, str] = field(default_factory=dict)
    code_names: bool = False  # it spells a name as code does, with an underscore
    words: str = ""  # its text without the period and the polite phrases
    aside: str = ""  # a remark before the question, which the answer names as left out

    @property
    def cues(self) -> set[str]:
        return {token.cue for token in self.tokens if token.cue}

    @property
    def names(self) -> list[Token]:
        return [token for token in self.tokens if token.meanings]

    @property
    def roles(self) -> set[Role]:
        return {token.role for token in self.tokens if token.role}


def guess_language(text: str, lexicon: Lexicon) -> str:
    """Let each word that only one language has vote for it. The profile's language wins a tie."""
    votes: Counter[str] = Counter()
    for word in words_of(text):
        languages = set(grammar().get((word,), ())) or {meaning.language for meaning in lexicon.meanings((word,))}
        if len(languages := languages - {""}) == 1:
            votes[languages.pop()] += 2 if (word,) in grammar() else 1
    votes["de"] += bool(re.search("[äöüß]|gestern|heute|woche", text))
    votes["en"] += bool(re.search("yesterday|today|week|lately|recent", text))
    return max(LANGUAGES, key=lambda language: (votes[language], language == lexicon.profile.language))


def parse_question(question: str, lexicon: Lexicon, now: datetime, pair: Pair | None = None) -> ParsedQuestion:
    """Parse *question*. Unknown words stay among the tokens, so that `build_query` can refuse them."""
    if parts := _AFTER_A_REMARK.fullmatch(question.strip()):
        with suppress(NotUnderstood):
            remark, asked = (_parse_respelled(part, lexicon, now, pair) for part in parts.groups())
            if _is_an_aside(remark) and _stands_alone(asked):
                return replace(asked, aside=parts[1])
    return _parse_respelled(question, lexicon, now, pair)


def _is_an_aside(remark: ParsedQuestion) -> bool:
    """Whether a remark may be left out. It may not if it narrows the question, or says no more than a period."""
    has_more = bool(remark.names or remark.topic) or any(token.unplaced for token in remark.tokens)
    return has_more and not remark.cues & {"mention", "word", "about", "others"}


def _stands_alone(asked: ParsedQuestion) -> bool:
    """Whether a question needs no remark. After "I saw my lawyer", "Were there objections?" does need it."""
    is_about_us = bool(asked.cues & {"you", "your"} or asked.roles & {Role.NODE, Role.KEY})
    return is_about_us and not asked.keywords and not any(token.text in _POINTING_BACK for token in asked.tokens)


def _parse_respelled(question: str, lexicon: Lexicon, now: datetime, pair: Pair | None) -> ParsedQuestion:
    parsed = _parse(question, lexicon, now, pair, {})
    unplaced = [token.text for token in parsed.tokens if token.unplaced]
    doubtful = unplaced + (parsed.topic if parsed.tentative else [])
    typos = {word: meant for word in map(folded, doubtful[:_MAX_TYPOS]) if (meant := lexicon.respelled(word))}
    return _parse(question, lexicon, now, pair, typos) if typos else parsed


def _parse(question: str, lexicon: Lexicon, now: datetime, pair: Pair | None, typos: dict[str, str]) -> ParsedQuestion:
    turn_id = named[1] if (named := _TURN_ID.search(question)) else ""
    rest = _TURN_ID.sub(" turn ", question, count=1)
    typed = {folded(word): word for word in WORD.findall(rest)}
    text = " ".join(folded(rest).replace("\0", " ").split())
    text = WORD.sub(lambda word: typos.get(word[0], word[0]), text)
    language = guess_language(f"{text} {'ä' if re.search('[äöüß]', rest) else ''}", lexicon)
    quoted = {word for match in _QUOTED.finditer(text) for word in WORD.findall(match[0])}
    is_sentence = any(grammar().get((word,), {}).get(language) in _SENTENCE_CUES for word in WORD.findall(text))
    for its_language, pattern, replacement in rewrites():
        if its_language == language or not replacement:
            text = " ".join(pattern.sub(f" {replacement} ", text).split()).lstrip(",.:;!-–— ")
    period, text = take_period(text, now)
    code_names = _CODE_NAME.findall(text)
    # The words of `search_flight` must not be taken for those of `search_direct_flight`.
    if unknown := [name for name in code_names if not lexicon.exactly(words_of(name))]:
        raise NotUnderstood("unplaced", *unknown)
    parsed = ParsedQuestion(
        language=language,
        tokens=with_tool_names(list(tokens_of(WORD.findall(text), lexicon, language)), lexicon),
        code_names=bool(code_names),
        words=" ".join(WORD.findall(text)),
        period=replace(period or Period(), turn_id=turn_id) if turn_id else period,
        keywords=not is_sentence,
        respelled={typed.get(word, word): meant for word, meant in typos.items()},
    )
    _mark_the_pairs_names(parsed, pair, formal=bool(re.search(r"\w Sie\b", rest)))
    _settle_double_meanings(parsed, lexicon)
    _take_topic(parsed, quoted if len(quoted) < len(typed) else set())
    parsed.topic = [typed.get(word, word) for word in parsed.topic]
    for token in parsed.tokens:
        token.text = typed.get(token.text, token.text) if token.unplaced else token.text
    return parsed


def _mark_the_pairs_names(parsed: ParsedQuestion, pair: Pair | None, *, formal: bool) -> None:
    """Read the agent's name as "you" and the user's as "I". At either end, the agent's name only addresses it."""
    user, agent = map(folded, pair or NO_PAIR)
    for token in parsed.tokens:
        if formal and token.text == "sie":
            token.cue = "you"
        elif pair and token.unplaced and token.text in (agent, f"{agent}s"):
            addressed = token.text == agent and token in (parsed.tokens[0], parsed.tokens[-1])
            token.cue = "filler" if addressed else "you"
        elif pair and token.unplaced and token.text in (user, f"{user}s"):
            token.cue = "i"


def _settle_double_meanings(parsed: ParsedQuestion, lexicon: Lexicon) -> None:
    """Decide whether "reply" is a node or just a reply, and whether "rain" is a value or just rain."""
    tokens = parsed.tokens
    plain = [meaning for token in tokens if not token.cue for meaning in token.meanings]
    keys = {key for meaning in plain if meaning.role is Role.KEY for key in meaning.keys}
    has_node = any(meaning.role is Role.NODE for meaning in plain)
    speaks_to_agent = any(token.cue == "you" and not token.meanings for token in tokens)
    needs_key = set(lexicon.profile.vocabulary.needs_key) - keys
    for at, token in enumerate(tokens):
        token.meanings = [
            meaning
            for meaning in token.meanings
            if not (meaning.role is Role.VALUE and meaning.picks[0][0] in needs_key and not has_node)
        ]
        if any(other.cue == "node" for other in tokens[max(at - 1, 0) : at + 2]) and Role.NODE in token.roles:
            token.meanings = [meaning for meaning in token.meanings if meaning.role is Role.NODE]
        if not (token.cue and token.meanings):
            continue
        before = tokens[at - 1] if at else Token(text="")
        beside = {before.cue, *(other.cue for other in tokens[at + 1 : at + 2])}
        own_values = [meaning for meaning in token.meanings if any(key in keys for key, _ in meaning.picks)]
        names = [meaning for meaning in token.meanings if meaning.role is not Role.VALUE and not meaning.loose]
        is_noun = token.cue == "turn" and before.cue in ("determiner", "filler", "your", "my", "count", "nothing")
        is_verb = token.cue in ("did", "said", "perceived", "show", "filler") and (speaks_to_agent or has_node)
        if own_values and token.cue in ("turn", "did", "said", "nothing") and not is_noun:
            token.cue, token.meanings = "", own_values
        elif names and (
            "node" in beside
            or before.cue == "which"
            or (token.cue not in ("not", "determiner", "aux", "which") and not (is_noun or is_verb))
        ):
            token.cue, token.meanings = "", names
        else:
            token.meanings = ()


def _take_topic(parsed: ParsedQuestion, quoted: set[str]) -> None:
    """Move the words that name a topic, such as "roses" in "about roses", from the tokens to the topic."""
    mentions = "mention" in parsed.cues
    has_event = bool(parsed.roles & {Role.EVENT, Role.OUTCOME})
    kept: list[Token] = []
    lead = ""  # the kind of preposition that the current word still belongs to
    for token in parsed.tokens:
        literal = (kept and kept[-1].cue == "word" and lead) or (mentions and token.text in quoted)
        is_value = bool(token.meanings) and all(meaning.role >= Role.VALUE for meaning in token.meanings)
        if literal or (is_value and (mentions or (has_event and lead == "about"))):
            parsed.topic.append(token.text)
            lead = "near"
            kept.append(Token(text="", cue="filler"))
            continue
        if token.unplaced and not (kept and kept[-1].cue == "your" and not lead):
            firm = lead == "about" or token.text in quoted
            if firm or mentions or lead or token.in_compound or parsed.keywords:
                parsed.topic.append(token.text)
                parsed.tentative |= not firm
                continue
        if token.cue in ("about", "word"):
            lead = "about"
        elif token.cue == "near" or token.text in _WEAK_PREPOSITIONS:
            lead = lead if lead == "about" and not parsed.topic else "near"
        elif token.cue == "your" and lead:
            lead = "near"
        elif token.cue not in _BEFORE_A_NOUN or (parsed.topic and token.cue != "determiner"):
            lead = ""
        kept.append(token)
    parsed.tokens = kept


def parse_period(text: str, now: datetime) -> Period | None:
    """Parse a period that was given apart from the question. The whole text must be a period."""
    period, rest = take_period(" ".join(folded(text).replace("_", " ").replace("\0", " ").split()), now)
    cues = {cue for word in WORD.findall(rest) for cue in grammar().get((word,), {"": "unplaced"}).values()}
    if period is None and folded(text).strip() in ("alles", "alle", "all", "immer", "gesamt", "insgesamt", "always"):
        return Period(whole_log=True)
    if period is None and "that_turn" in grammar().get(words_of(text), {}).values():
        return Period(last_turns=1)
    if cues - {"filler", "determiner", "near", "aux"} or (period is None and text.strip()):
        raise NotUnderstood("bad_period", text)
    return period
