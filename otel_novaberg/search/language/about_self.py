"""Tells whether a message asks about the agent's own behaviour, and so must be answered from the log."""

import re
from datetime import datetime

from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.parser import parse_question
from otel_novaberg.search.language.query_builder import build_query
from otel_novaberg.search.language.spelling import folded
from otel_novaberg.search.query import NotUnderstood

_MAX_SENTENCES = 6
_SENTENCE = re.compile(r".+?(?:[?!\n]+|(?<!\d)\.\s|$)")
_ASKS = re.compile(
    r"\?|\b(?:ob|whether|warum|wieso|weshalb|why|wie oft|how often|welche\w?|which"
    r"|zeig\w?|show me|erklaer\w?|explain)\b"
    r"|^\W*(?:hat|hast|war|warst|wurde\w*|gab|was|wie|wann|did|have|has|were|what|how|when)\b"
)
_YOUR_PAST = re.compile(
    r"\b(?:hast du|du\b.*(?=\bhast\b)|bist du)\b.*\b(?:\w*ge\w{2,}(?:t|en)|\w+iert|(?:be|ver|ent|er)\w{3,}(?:t|en))\b"
    r"|\bdu\b.*\b\w*ge\w{2,}(?:t|en) hast\b|\b(?:warst|hattest|musstest|wurdest|dachtest|sagtest) du\b"
    r"|\bdu\b.*\bwarst\b"
    r"|\b(?:did|were|had)(?:n't)? you\b|\bhave you (?:\w+ )?(?:been|\w+ed|\w+en|done|made|felt|said|thought)\b"
    r"|\b(?:why|whether|if|what|how often) you (?:were|did|said|chose|\w+ed)\b"
    r"|\bwhich \w+ (?:do|have) you (?:\w+ )?(?:use|call|choose|pick)"
)
# These speak to the agent in the past tense, but ask about the world.
_SMALL_TALK = re.compile(
    r"\b(?:gewusst|gehoert|verstanden|did you know|did you hear|you (?:ever )?heard|did you mean|were you aware)\b"
)


def asks_about_self(text: str, lexicon: Lexicon, now: datetime) -> bool:
    sentences = _SENTENCE.findall(text)[-_MAX_SENTENCES:]
    return any(_asks(sentence, lexicon, now) for sentence in sentences if _ASKS.search(folded(sentence)))


def _asks(sentence: str, lexicon: Lexicon, now: datetime) -> bool:
    plain = folded(sentence)
    if _YOUR_PAST.search(plain) and not _SMALL_TALK.search(plain):
        return True
    try:
        parsed = parse_question(sentence, lexicon, now)
    except NotUnderstood:
        return False
    roles = parsed.roles
    try:
        query = build_query(parsed, lexicon)
    except NotUnderstood as refusal:
        # "Hat dein Anwalt etwas beanstandet?" has no answer, but it is about the agent.
        is_ours = "your" in parsed.cues or Role.NODE in roles
        return refusal.cause == "unplaced" and is_ours and Role.EVENT in roles
    if query.subject.words and not (roles & {Role.NODE, Role.EVENT} and not query.tentative):
        return False
    return bool(roles) or bool(parsed.cues & {"you", "your", "that_turn", "turn"})
