"""Takes chat text out of an error's message, so that it is not stored by way of a failure."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

REMOVED = "[…]"

_MAX_MESSAGE_CHARS = 2000
# With more content than this, nothing can be ruled out in the time that a node may be held up.
_MAX_CONTENT_CHARS = 4_000_000
_MAX_CONTENT_VALUES = 200_000
_MAX_FIELDS = 5

# Such an error quotes its input in a shape of its own, so none of its message is kept.
_QUOTES_ITS_INPUT = re.compile(r"Validation|Pars(?:e|er|ing)|Decode|ToolInvocation|StructuredOutput")
# An escape, as repr, JSON or a URL writes it, separates two words.
_ESCAPE_OR_WORD = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])|%[0-9A-F]{2}|([^\W_]+)")
_REMOVED_TWICE = re.compile(rf"{re.escape(REMOVED)}(?:(?:[\W_]|\\\w{{1,5}}|%\w\w)*?{re.escape(REMOVED)})+")
_SHORTEST_PART = 4  # of a content's word, as where a quotation is cut off
_SHORTEST_GLUED = 8  # of a content's word within a longer word of the message
# Errors are made of these words, and so is any long conversation. They go only as part of a quotation.
_COMMON_WORDS = frozenset(
    """a already an and are at available be by call can cannot closed connection could denied does down empty enough
    error exceeded exist exists expired failed for found from has in invalid is limit missing must no not of on or out
    rate refused request required server service the time timed timeout to too tool unavailable unknown was with
    das der die ein eine fehler gefunden ist kein keine nicht und""".split()  # noqa: SIM905
)


class Failure(NamedTuple):
    """An error, from an exception or from a span that tells of one."""

    type: str
    message: str
    fields: Sequence[str] = ()  # that a validator refused
    quotes_its_input: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        try:
            message = str(error)
        except Exception:
            message = ""
        causes = [cause for cause in (error, error.__cause__) if cause is not None]
        fields = [field for cause in causes if isinstance(cause, ValidationError) for field in _refused_fields(cause)]
        names = (base.__name__ for cause in causes for base in type(cause).__mro__)
        return cls(type(error).__name__, message, fields, any(map(_QUOTES_ITS_INPUT.search, names)))

    def whole(self) -> str:
        """Return the type and the message, without secrets."""
        return self._with(_bounded(self.message))

    def without(self, content: Sequence[object]) -> str:
        """Return the type, and the part of the message that repeats none of *content*.

        With no *content*, nothing can be ruled out, and only the type is returned.
        """
        if not content or (known := _text_of(content)) is None:
            return self.type
        if self.quotes_its_input or _QUOTES_ITS_INPUT.search(self.type):
            return self._with(", ".join(self.fields[:_MAX_FIELDS]))
        return self._with(_unquoted(_bounded(self.message), known))

    def _with(self, text: str) -> str:
        return ": ".join(filter(None, (self.type, text)))


def _bounded(message: str) -> str:
    return masked(encodable(message[: 2 * _MAX_MESSAGE_CHARS]))[:_MAX_MESSAGE_CHARS]


def _refused_fields(error: ValidationError) -> Iterator[str]:
    """Yield the model's own fields. The name of an extra field, or a key of a mapping, comes from the input."""
    for mistake in error.errors():
        if error.title.isidentifier() and mistake["type"] != "extra_forbidden":
            yield from (str(name) for name in mistake["loc"][:1])


def _unquoted(message: str, known: str) -> str:
    """Replace each word of *message* that *known* has too. *known* is lower-case words between single spaces."""
    words = [found for found in _ESCAPE_OR_WORD.finditer(message) if found[1]]
    folded = [found[1].casefold() for found in words]
    quoted = {place for place, word in enumerate(folded) if word not in _COMMON_WORDS and _occurs(word, known)}
    for start in range(len(words) - 2):
        if f" {' '.join(folded[start : start + 3])} " in known:
            quoted.update(range(start, start + 3))
    for place in sorted(quoted, reverse=True):
        message = message[: words[place].start()] + REMOVED + message[words[place].end() :]
    return _REMOVED_TWICE.sub(REMOVED, message)


def _occurs(word: str, known: str) -> bool:
    size = _SHORTEST_GLUED if word.isascii() else _SHORTEST_PART  # some scripts have no spaces between words
    if len(word) > size:
        return any(word[start : start + size] in known for start in range(len(word) - size + 1))
    return (word if len(word) >= _SHORTEST_PART or not word.isascii() else f" {word} ") in known


def _text_of(content: Iterable[object]) -> str | None:
    """Return all words in *content*, however it is nested, or None if it is too large or cannot be read."""
    texts: dict[str, None] = {}
    chars, waiting = 0, list(content)
    visited: dict[int, object] = {}  # holds each object, so that its id is not used again
    try:
        while waiting:
            value = waiting.pop()
            if isinstance(value, bytes):
                value = value.decode(errors="ignore")
            if isinstance(value, str | int | float):
                if (text := str(value)) not in texts:
                    texts[text], chars = None, chars + len(text)
            elif id(value) not in visited:
                visited[id(value)] = value
                waiting += _parts_of(value)
            if chars > _MAX_CONTENT_CHARS or len(visited) + len(waiting) > _MAX_CONTENT_VALUES:
                return None
    except Exception:  # a container of the host's that fails, or changes, while it is read
        return None
    return f" {' '.join(filter(None, _ESCAPE_OR_WORD.findall(' '.join(texts)))).casefold()} "


def _parts_of(value: Any) -> Iterable[object]:
    if isinstance(value, Mapping):
        # A key that is no name, such as a sentence or an address, is content too.
        return [*value.values(), *(key for key in value if not (isinstance(key, str) and key.isidentifier()))]
    if isinstance(value, Sequence | AbstractSet):
        return value
    if isinstance(value, BaseModel) and hasattr(value, "content") and hasattr(value, "response_metadata"):
        # A chat message. One that holds an earlier error would blank the same error when it comes again.
        calls = (*getattr(value, "tool_calls", ()), *getattr(value, "invalid_tool_calls", ()))
        said = [value.content, getattr(value, "artifact", None), *(call.get("args") for call in calls)]
        return () if getattr(value, "status", None) == "error" else said
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return () if callable(value) else list(getattr(value, "__dict__", {}).values())
