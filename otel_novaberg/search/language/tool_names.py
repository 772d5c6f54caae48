"""Finds a tool that a question names in everyday words, as "Did you cancel my booking?" names `cancel_booking`.

A tool's name is read as a verb and its objects. One word of it is never enough where it could mean another tool.
"""

from collections.abc import Sequence

from otel_novaberg.model.record import TOOL
from otel_novaberg.search.bounds import TOOL_NAME
from otel_novaberg.search.language.lexicon import Lexicon, Meaning, Role
from otel_novaberg.search.language.spelling import base_forms, parts_of, undotted
from otel_novaberg.search.language.tokens import Token

# A tool with one of these verbs only reads, so any of them may stand for its own.
_READING_VERBS = {"get", "got", "find", "found", "search", "fetch", "lookup", "check", "retrieve"}
_IRREGULAR = {"sent": "send", "paid": "pay", "wrote": "write", "bought": "buy", "sold": "sell", "found": "find"}
_BEFORE_A_NOUN = ("a", "an", "any", "many", "no", "how many")
_WITHIN_A_NAME = ("determiner", "my", "me", "your", "filler", "near")


def with_tool_names(tokens: Sequence[Token], lexicon: Lexicon) -> list[Token]:
    """Return *tokens* with one token in place of the words that name a tool."""
    tools = {tool: tuple(map(undotted, parts_of(tool))) for tool in lexicon.catalog.tools if tool != TOOL_NAME}
    found = list(tokens)
    at = 0
    while tools and at < len(found):
        if named := _named_from(found, at, {tool: parts for tool, parts in tools.items() if len(parts) > 1}):
            tool, places = named
            meaning = Meaning(role=Role.VALUE, picks=((TOOL, tool),))
            words = " ".join(found[place].text for place in places)
            found = [token for place, token in enumerate(found) if place == at or place not in places]
            found[at] = Token(text=words, meanings=[meaning])
        at += 1
    return found


def _named_from(tokens: Sequence[Token], at: int, tools: dict[str, tuple[str, ...]]) -> tuple[str, list[int]] | None:
    """Return the one tool whose name begins with the token *at*, and the places of its words."""
    token = tokens[at]
    if token.names_a_call or " " in token.text:
        return None
    forms = _forms(token.text)
    is_a_noun = at > 0 and (tokens[at - 1].cue in ("determiner", "my", "your") or tokens[at - 1].text in _BEFORE_A_NOUN)
    fitting = {}
    for tool, (verb, *objects) in tools.items():
        places, met = _objects_after(tokens, at, objects)
        is_called_a_tool = any(other.names_a_call and other.role is Role.KEY for other in tokens[places[-1] + 1 :][:1])
        by_verb = verb in forms and (not is_a_noun or is_called_a_tool or met == len(objects))
        by_like_verb = verb in _READING_VERBS and bool(forms & _READING_VERBS) and met == len(objects)
        by_objects = is_called_a_tool and not forms.isdisjoint(objects)
        # A word that means something else too, such as "get" or a node's name, needs an object beside it.
        is_free = met or is_called_a_tool or not (token.cue or token.roles - {Role.OUTCOME})
        if (by_verb or by_like_verb or by_objects) and is_free:
            fitting[tool] = places
    most = max(map(len, fitting.values()), default=0)
    best = [(tool, places) for tool, places in fitting.items() if len(places) == most]
    return best[0] if len(best) == 1 else None


def _objects_after(tokens: Sequence[Token], at: int, objects: Sequence[str]) -> tuple[list[int], int]:
    """Return the place *at* with those of the *objects* that follow it, and how many of them there are."""
    places, met = [at], set()
    for place, token in enumerate(tokens[at + 1 :], at + 1):
        own = {part for part in objects if _forms(part) & _forms(token.text)}
        if own and not token.names_a_call:
            places.append(place)
            met |= own
        elif token.cue not in _WITHIN_A_NAME:
            break
    return places, len(met)


def _forms(word: str) -> set[str]:
    return {*base_forms(undotted(word), "en"), _IRREGULAR.get(word, word)}
