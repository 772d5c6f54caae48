"""Tells whether a message asks about the pipeline's own decisions and tools.

What was said or promised in a conversation is the business of the agent's memory, so the gate stays shut for that.
"""

import re
from datetime import datetime
from itertools import pairwise

from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.parser import ParsedQuestion, parse_question
from otel_novaberg.search.language.spelling import folded
from otel_novaberg.search.query import NotUnderstood

_MAX_SENTENCES = 6
_SENTENCE = re.compile(r".+?(?:[?!\n]+|(?<!\d)\.\s|$)")
_ASKS = re.compile(
    r"\?|\b(?:ob|whether|warum|wieso|weshalb|why|wie oft|wie viele?|how often|how many|welche\w?|which|zeig\w?|nenn\w?"
    r"|liste?|show me|tell me|sag mir|erklaer\w?|explain|(?:walk|talk|take) me through)\b"
    r"|^\W*(?:hat|hast|war|warst|wurde\w*|gab|was|wie|wann|did|have|has|were|what|how|when)\b"
)
_YOU = re.compile(r"\b(?:du|dich|dir|dein\w*|(?:haben|hatten|waren|sind) sie|ihnen|you|your|yourself|u)\b")
# The past, or a habit.
_LOOKS_BACK = re.compile(
    r"\b(?:hast|hat|haben|hatte\w*|war|warst|waren|wurde\w*|musste\w*|gab\w?|lief\w*|kam\w*|ging\w*|\w{3,}test"
    r"|(?:bist|ist|sind) .*\w*ge\w{2,}(?:t|en)|did\w*|were\w*|had|has|have you|you've|you \w+ed|you (?:took|ran|made"
    r"|chose)"
    r"|(?:what|why|how|when|which \w+|there) was|^was (?:the|your|there|it|that|any\w*)|went|failed"
    r"|oft|oefter|meist\w*|haeufig\w*|selten\w*|nie|immer|bisher|eher|often|usually|most|mostly|never|always|tend"
    r"|so far)\b"
)
# Words for the machinery, in any pipeline.
_MACHINERY = re.compile(
    r"\b(?:tools?|\w*werkzeug\w*|tool\w*aufruf\w*|\w*aufruf\w*|aufgerufen|(?:function|api|model|tool) calls?|calls"
    r"|functions?"
    r"|funktion(?:en)?|steps?|schritte?n?|nodes?|knoten|pipeline|logs?|protokoll|turns?|decisions?|entscheidung\w*"
    r"|intern\w{0,2}|internal\w*|tokens?|retr(?:y|ied|ies)|lookups?|behind the scenes|im hintergrund|agent(?:s|en))\b"
)
_LOOKED_UP = re.compile(
    r"\b(?:look(?:ed)? (?:\w+ ){0,3}up|search(?:ed|es)?|check(?:ed)?|tr(?:y|ied)|attempt\w*|gesucht|versucht|geprueft"
    r"|ueberprueft|nachge(?:schaut|sehen|schlagen)|abge(?:rufen|fragt))\b"
)
_WHY = re.compile(
    r"\b(?:warum|wieso|weshalb|why|how come|what made|wie (?:bist|kamst) du|how did you (?:decide|arrive|come|get))\b"
)
_MEMORY = re.compile(
    r"\b(?:gewusst|gehoert|verstanden|erzaehlt|empfohlen|versprochen|notiert|gemerkt|vergessen|eingetragen"
    r"|did you (?:know|hear|mean|say|tell|recommend|suggest|promise|note|forget|understand)|you (?:ever )?heard"
    r"|you (?:said|told|mentioned|recommended|suggested|quoted)|were you aware)\b"
)
_COUNTING = {"count", "most", "least", "never", "unused", "course", "average"}


def asks_about_self(text: str, lexicon: Lexicon, now: datetime) -> bool:
    sentences = _SENTENCE.findall(text)[-_MAX_SENTENCES:]
    return any(_asks(sentence, lexicon, now) for sentence in sentences if _ASKS.search(folded(sentence)))


def _asks(sentence: str, lexicon: Lexicon, now: datetime) -> bool:
    plain = folded(sentence).strip()
    to_you, looks_back = bool(_YOU.search(plain)), bool(_LOOKS_BACK.search(plain))
    if to_you and looks_back and (_WHY.search(plain) or (_MACHINERY.search(plain) and not _MEMORY.search(plain))):
        return True
    if _MEMORY.search(plain):
        return False
    try:
        parsed = parse_question(sentence, lexicon, now)
    except NotUnderstood:
        return to_you and looks_back
    if "intentions" in parsed.cues:
        return to_you
    if not (looks_back or parsed.cues & _COUNTING):
        return to_you and "unreal" not in parsed.cues and bool(_MACHINERY.search(plain) or Role.NODE in parsed.roles)
    return _names_the_pipeline(parsed, to_you) or (
        to_you and bool(_LOOKED_UP.search(plain) or parsed.cues & {"duration"})
    )


def _names_the_pipeline(parsed: ParsedQuestion, to_you: bool) -> bool:
    """Whether a question names a part of the pipeline, and not the user's router or a court's verdict."""
    not_mine = (
        [token for before, token in pairwise([parsed.tokens[0], *parsed.tokens]) if before.cue != "my"]
        if parsed.tokens
        else []
    )
    roles = {token.role for token in not_mine if token.role}
    is_all_known = not parsed.topic and not any(token.unplaced for token in parsed.tokens)
    if parsed.code_names or (to_you and (roles or ("perceived" in parsed.cues and parsed.roles))):
        return True
    if to_you:
        return is_all_known and "did" in parsed.cues
    has_a_part = bool(roles & {Role.NODE, Role.AGENT}) or any(
        token.names_a_call and token.role is not Role.VALUE for token in not_mine
    )
    return (has_a_part and (is_all_known or len(roles) > 1)) or (
        is_all_known and bool(roles & {Role.EVENT, Role.OUTCOME}) and "i" not in parsed.cues
    )
