"""Tells whether a message asks about the pipeline's own decisions and tools.

What was said or promised in a conversation is the business of the agent's memory, so the gate stays shut for that.
"""

import re
from datetime import datetime

from otel_novaberg.search.language.lexicon import Lexicon, Role
from otel_novaberg.search.language.parser import ParsedQuestion, parse_question
from otel_novaberg.search.language.phrases import gate_pattern
from otel_novaberg.search.language.spelling import folded
from otel_novaberg.search.query import NotUnderstood

_MAX_SENTENCES = 6
_SENTENCE = re.compile(r".+?(?:[?!\n]+|(?<!\d)\.\s|$)")
_FORMAL_YOU = re.compile(r"(?<=[\w,] )(?:Sie|Ihnen|Ihr\w{0,2})\b")
_REPORTED_SPEECH = re.compile(r"""(?<=[:,] )["„“][^"„“”]{0,300}\?["“”]""")
_SHORT_WORDS = 3  # "Why?" and "Wie kam's?" are about the sentence before them
_COUNTING = {"count", "most", "least", "never", "unused", "course", "average"}


def asks_about_self(text: str, lexicon: Lexicon, now: datetime) -> bool:
    sentences = _SENTENCE.findall(_REPORTED_SPEECH.sub("", text))[-_MAX_SENTENCES:]
    joined = [
        f"{before} {own}" if len(own.split()) <= _SHORT_WORDS else own
        for before, own in zip(["", *sentences], sentences, strict=False)
    ]
    return any(_asks(sentence, lexicon, now) for sentence in joined)


def _asks(sentence: str, lexicon: Lexicon, now: datetime) -> bool:
    plain = folded(_FORMAL_YOU.sub("du", sentence)).strip()

    def has(words: str) -> bool:
        return bool(gate_pattern(words).search(plain))

    if not has("question"):
        return False
    to_you, looks_back = has("you"), has("past") or has("habit")
    if has("why_so") or (to_you and has("why") and not has("wish")):
        return True
    if has("memory"):
        return False
    if to_you and ((looks_back and (has("machinery") or has("process"))) or has("own_habit")):
        return True
    try:
        parsed = parse_question(sentence, lexicon, now)
    except NotUnderstood:
        return to_you and looks_back
    if "intentions" in parsed.cues:
        return to_you
    if not (looks_back or parsed.cues & _COUNTING):
        return to_you and not has("wish") and (has("machinery") or Role.NODE in parsed.roles)
    return _names_the_pipeline(parsed, to_you) or (not to_you and has("machinery") and has("process"))


def _names_the_pipeline(parsed: ParsedQuestion, to_you: bool) -> bool:
    """Whether a question names a part of the pipeline, and not the user's router or a court's verdict."""
    tokens = parsed.tokens
    not_mine = [token for place, token in enumerate(tokens) if not (place and tokens[place - 1].cue == "my")]
    roles = {token.role for token in not_mine if token.role}
    is_all_known = not parsed.topic and not any(token.unplaced for token in tokens)
    if parsed.code_names or (to_you and (roles or Role.KEY in parsed.roles)):
        return True
    if to_you:
        return is_all_known and "did" in parsed.cues
    has_a_part = bool(roles & {Role.NODE, Role.AGENT}) or any(
        token.names_a_call and token.role is not Role.VALUE for token in not_mine
    )
    is_an_event = bool(roles & {Role.EVENT, Role.OUTCOME})
    is_about_others = bool(parsed.cues & {"i", "my", "others"})
    return (has_a_part and (is_all_known or not is_about_others)) or (
        not is_about_others and ((is_all_known and is_an_event) or {Role.KEY, Role.VALUE} <= roles)
    )
