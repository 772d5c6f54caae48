"""Says what went wrong without private text: an error's type, its code, and the words that a programmer wrote.

A message may quote a name, an address or a card number, in any encoding, and no pattern finds them all. So nothing is
taken out of it. Only what stands as a literal in the code that raised it is let in.
"""

import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from functools import lru_cache
from http import HTTPStatus
from types import CodeType
from typing import NamedTuple

from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

REMOVED = "[…]"

_MAX_MESSAGE_CHARS = 2000
_MAX_CAUSES = 4
_TYPE_NAME = re.compile(r"[A-Za-z_][\w-]{0,79}", re.ASCII)
# Where the common HTTP clients and the providers' SDKs keep the status of a reply.
_STATUS_PATHS = ("status_code", "response.status_code", "status", "code", "response.ResponseMetadata.HTTPStatusCode")
# How their messages begin. A span that tells of an exception has its code nowhere else.
_CODE_IN_MESSAGE = re.compile(
    r"(?:\w+: )?(?:(?:HTTP (?:Error )?|Error code: |status_code: |(?:Client|Server) error '"
    rf"|(?=\d+ (?:Client Error|Server Error|{'|'.join(re.escape(status.phrase) for status in HTTPStatus)})))"
    r"(?P<status>[45]\d\d)\b|\[Errno (?P<errno>-?\d{1,3})\])",
    re.ASCII,
)
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%(?:\(\w+\))?[-+#0-9.]*[a-zA-Z]")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")


class Failure(NamedTuple):
    """An error, from an exception or from a span that tells of one."""

    type: str
    message: str = ""
    code: str = ""  # such as "HTTP 503" or "errno 111"
    raised_in: CodeType | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        try:
            message = str(error)
        except Exception:
            message = ""
        return cls(type(error).__name__, message, _code_of(error) or _code_in(message), _raising_code(error))

    @classmethod
    def reported(cls, type_name: str, message: str, status: object = None) -> "Failure":
        """Return a failure that is known only as text. A *type_name* that is no identifier is left out, for privacy."""
        name = type_name.rpartition(".")[2]
        code = _http_code(status) or _http_code(type_name) or _code_in(message)
        return cls(name if _TYPE_NAME.fullmatch(name) else "", message, code)

    def whole(self) -> str:
        """Return the type, the code and the message, without secrets."""
        return self._format(self.message)

    def without_private_text(self) -> str:
        """Return the type, the code, and those parts of the message that the raising code holds as literals."""
        literals = _literals_of(self.raised_in) if self.raised_in else ()
        return self._format(_keep_literals(literals, self.message[:_MAX_MESSAGE_CHARS]))

    def _format(self, message: str) -> str:
        heading = " ".join(filter(None, (self.type, self.code and f"({self.code})")))
        bounded = masked(encodable(message[: 2 * _MAX_MESSAGE_CHARS]))[:_MAX_MESSAGE_CHARS]
        return ": ".join(filter(None, (heading, bounded)))


def _code_of(error: BaseException | None) -> str:
    """Return the HTTP status or the errno of *error*, or else of what it was raised from."""
    for _ in range(_MAX_CAUSES):
        if error is None:
            break
        if code := next(filter(None, (_http_code(value_at(error, path)) for path in _STATUS_PATHS)), ""):
            return code
        if isinstance(error, OSError) and isinstance(error.errno, int):
            return f"errno {error.errno}"
        error = error.__cause__
    return ""


def _http_code(status: object) -> str:
    if isinstance(status, str) and re.fullmatch("[0-9]{3}", status):
        status = int(status)
    return f"HTTP {status:d}" if isinstance(status, int) and 300 <= status < 600 else ""


def _code_in(message: str) -> str:
    if not (found := _CODE_IN_MESSAGE.match(message)):
        return ""
    return f"HTTP {found['status']}" if found["status"] else f"errno {found['errno']}"


def _raising_code(error: BaseException) -> CodeType | None:
    """Return the code that raised *error*, unless it was compiled from text at run time, as a model's code is."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    if not frames:
        return None
    code = frames[-1].f_code
    is_of_the_program = frames[-1].f_globals is vars(sys.modules["__main__"]) and code.co_name.isidentifier()
    return code if is_of_the_program or not code.co_filename.startswith("<") else None


@lru_cache(maxsize=256)
def _literals_of(code: CodeType) -> tuple[str, ...]:
    """Return the texts in *code*. A template gives the parts between its placeholders."""
    parts = (part.strip() for text in _texts_in(code.co_consts) for part in (text, *_PLACEHOLDER.split(text)))
    return tuple({part for part in parts if _TWO_LETTERS.search(part)})


def _texts_in(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, tuple):
            yield from _texts_in(constant)


def _keep_literals(literals: Iterable[str], message: str) -> str:
    """Return *message* with a mark in place of all but *literals*, or "" if it holds none of them."""
    places = sorted(
        found.span()
        for literal in literals
        if literal in message
        for found in re.finditer(_as_whole_words(literal), message)
    )
    kept, position = "", 0
    for start, end in [*places, (len(message), len(message))] if places else ():
        kept += _blanked(message[position:start]) + message[max(position, start) : end]
        position = max(position, end)
    return kept.strip()


def _as_whole_words(literal: str) -> str:
    """Return a pattern for *literal* that does not match inside a longer word, which would give a part of it away."""
    before, after = (char.isascii() and char.isalnum() for char in (literal[0], literal[-1]))
    return r"(?<![A-Za-z0-9])" * before + re.escape(literal) + r"(?![A-Za-z0-9])" * after


def _blanked(gap: str) -> str:
    if len(gap) <= 3 and not gap.strip(" '\":,.()"):
        return gap
    return " " * gap[0].isspace() + REMOVED + " " * gap[-1].isspace()
