"""Reads JSON objects one at a time: from JSON Lines, from an array, or printed over many lines."""

import re
from collections.abc import Iterator

from otel_novaberg.files.lines import HEAD_BYTES, BadRow, LineReader, UnreadableFile
from otel_novaberg.files.parsing import parsed_json
from otel_novaberg.model.errors import UsageError

# DBeaver puts the array in an object, under the name of the table or the text of the query.
_WRAPPED_ARRAY = re.compile(r'\s*\{\s*"(?!resource_?[sS]pans"|batches")(?:[^"\\\n]|\\.)*+"\s*:\s*(?=\[\s*[{\]])')
_ARRAY_OR_PRINTED = re.compile(r"\s*(?:\[\s*(?:\{|\]\s*\Z)|\{[ \t]*\n|\{[^\n]*[\[{,][ \t]*\n[ \t]+\S)")
_TITLE_LINES = re.compile(r"(?:[^\n\[{]*+\n){1,50}+")
_A_LINE_OF_JSON = re.compile(r'(?m)^[ \t]*\{\s*"')
_TO_NEXT_BRACE = re.compile(r'(?:[^"{}]++|"(?:[^"\\]++|\\.)*+")*+([{}])', re.DOTALL)
_BETWEEN_OBJECTS = re.compile(r"[\s,\[\]}]*+")
_ANOTHER_VALUE = re.compile(r'(?:[^"{,\]\n]++|"(?:[^"\\\n]++|\\.)*+"?)++')
_KEY = re.compile(r'"(?:[^"\\]|\\.)*+"\s*:')
_LONE_BACKSLASH = re.compile(r"(?<!\\)(?:\\\\)*+\\")


def is_json(head: str) -> bool:
    head = head[_after_titles(head) :]
    return bool(_ARRAY_OR_PRINTED.match(head) or _WRAPPED_ARRAY.match(head) or _A_LINE_OF_JSON.search(head))


def json_rows(text: LineReader) -> Iterator[tuple[int, str, object]]:
    """Yield each row's line number, its text, and its value, which is a `BadRow` if it has none."""
    start = _after_titles(text.head)
    if wrapper := _WRAPPED_ARRAY.match(text.head, start):
        rows = _objects(text, skip=wrapper.end())
    else:
        rows = _objects(text, skip=start) if _ARRAY_OR_PRINTED.match(text.head, start) else text.lines()
    from_copy = _is_from_copy(text.head)
    for number, row in rows:
        if isinstance(row, BadRow):
            yield number, row.text, row
        elif not row.isspace():
            try:
                # Files that were joined repeat their byte order mark.
                value = parsed_json((row.replace("\\\\", "\\") if from_copy else row).removeprefix("\ufeff"))
            except UsageError as error:
                value = BadRow(row, f"it is {error}")
            yield number, row, value


def _after_titles(head: str) -> int:
    titles = _TITLE_LINES.match(head)
    return titles.end() if titles else 0


def _is_from_copy(head: str) -> bool:
    """Recognise JSON that PostgreSQL's COPY wrote. It doubles each backslash, which breaks an escaped quote."""
    suspect = next((line for line in head.split("\n") if '\\\\"' in line), None)
    if suspect is None or _LONE_BACKSLASH.search(head.rstrip("\\")):
        return False
    return not _parses(suspect) and _parses(suspect.replace("\\\\", "\\"))


def _parses(line: str) -> bool:
    try:
        parsed_json(line)
    except UsageError:
        return False
    return True


def _objects(text: LineReader, *, skip: int) -> Iterator[tuple[int, str | BadRow]]:
    """Cut the outermost objects from the text by their braces, so that a mistake inside one costs only that one."""
    number = 1 + text.read(skip).count("\n")
    buffer, position, ended, in_array = "", 0, False, text.head[skip:].lstrip().startswith("[")
    closed = not in_array
    while True:
        gap = _BETWEEN_OBJECTS.match(buffer, position)
        assert gap is not None
        number, position = number + gap[0].count("\n"), gap.end()
        if in_array and ("[" in gap[0] or "]" in gap[0]):
            closed = gap[0].rfind("]") > gap[0].rfind("[")
        if end := _end_of_value(buffer, position, ended):
            # The object around an array may have further keys after it, such as a total. They are no rows.
            if not (in_array and closed and _KEY.match(buffer, position)):
                yield number, text.validated(number, buffer[position:end])
            number, position = number + buffer.count("\n", position, end), end
        elif ended:
            break
        elif len(buffer) - position > text.line_bytes:
            cause = text.too_long("").cause
            raise UnreadableFile(f"cannot be read from line {number} on: an object starts there, and {cause}.")
        else:
            # Doubling keeps the time for a long object linear.
            more = text.read(max(HEAD_BYTES, len(buffer) - position))
            buffer, position, ended = buffer[position:] + more, 0, not more
    if position < len(buffer):
        raise UnreadableFile(f"cannot be read from line {number} on: an object starts there and is never closed.")
    if not closed:
        raise UnreadableFile(f"ends in line {number} before its array does. It was probably cut short.")


def _end_of_value(buffer: str, position: int, ended: bool) -> int | None:
    if not buffer.startswith("{", position):
        other = _ANOTHER_VALUE.match(buffer, position)
        return other.end() if other and (ended or other.end() < len(buffer)) else None
    depth = 0
    while brace := _TO_NEXT_BRACE.match(buffer, position):
        depth += 1 if brace[1] == "{" else -1
        position = brace.end()
        if not depth:
            return position
    return None
