"""A judgement's input as lines of text, with the passages that its result cites."""

import re
from collections.abc import Iterator, Sequence

from otel_novaberg.support.formatting import text_or_json

_MOST_PASSAGES = 50

Piece = tuple[str, bool]  # a stretch of text, and whether it is cited


def marked_input(given: dict[str, object], evidence: object) -> list[tuple[str, list[Piece]]]:
    passages = [str(passage) for passage in evidence[:_MOST_PASSAGES]] if isinstance(evidence, list) else []
    return [(path, _pieces(text, passages)) for path, text in _lines(given, "")]


def _lines(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _lines(item, f"{path}.{key}" if path else key)
    else:
        yield path, text_or_json(value)


def _pieces(text: str, passages: Sequence[str]) -> list[Piece]:
    longest_first = sorted(filter(str.strip, passages), key=len, reverse=True)
    if not (pattern := "|".join(r"\s+".join(map(re.escape, passage.split())) for passage in longest_first)):
        return [(text, False)]
    pieces = re.split(f"({pattern})", text, flags=re.IGNORECASE)
    return [(piece, place % 2 == 1) for place, piece in enumerate(pieces) if piece]
