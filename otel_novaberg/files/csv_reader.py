"""Reads `pipeline_log` from delimited text, as psql, pgAdmin, DBeaver and spreadsheets write it."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

from otel_novaberg.files.entries import COLUMNS, REQUIRED_COLUMNS
from otel_novaberg.files.lines import BadRow, LineReader, UnreadableFile
from otel_novaberg.model.errors import UsageError

NULLS = frozenset({"", "NULL", "null", "[NULL]", "[null]", "\\N"})

_DELIMITERS = ",;\t|"
_MAX_TITLE_LINES = 50
_NOT_IN_A_NAME = re.compile(r"[\W_]+")
_NAMES = {_NOT_IN_A_NAME.sub("", column): column for column in COLUMNS}
_FIRST_CELLS = re.compile(r'"?\d+"?([,;\t|])"?\d{4}-\d\d-\d\d[ T]\d\d:')
# Blank rows, and the rule and the footer of psql's own tables.
_DECORATION = re.compile(r'[\s,;|"+-]*|\(\d+ (?:rows?|Zeilen?)\)\s*')
_OTHER_ESCAPE = re.compile(r"""(?:^|[,;\t|])"\{(['\\])\"""", re.MULTILINE)
_COPY_ESCAPE = re.compile(r"\\([\\tnr])")
_COPY_ESCAPED = {"\\": "\\", "t": "\t", "n": "\n", "r": "\r"}


@dataclass(frozen=True, kw_only=True, slots=True)
class Layout:
    header_line: int  # 0 where there is no header
    delimiter: str
    columns: Sequence[str]  # "" for one that is not ours


def find_layout(head: str) -> Layout | None:
    """Find the header among the first lines. Without one, the columns must be those of the table, in its order."""
    lines = head.split("\n", _MAX_TITLE_LINES)[:_MAX_TITLE_LINES]
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith(("{", "[")):
            break
        for delimiter in _DELIMITERS:
            columns = [_column(cell) for cell in next(csv.reader([line[:4096]], delimiter=delimiter), [])]
            if len(set(columns) - {""}) > len(COLUMNS) // 3:
                return Layout(header_line=number, delimiter=delimiter, columns=_validate_columns(columns, number))
    if first := _FIRST_CELLS.match(head.lstrip()):
        return Layout(header_line=0, delimiter=first[1], columns=COLUMNS)
    return None


def table_rows(text: LineReader, layout: Layout) -> Iterator[tuple[int, str, Sequence[str] | BadRow]]:
    """Yield each row's line number, its text, and its cells in the order of `COLUMNS`."""
    width = len(layout.columns)
    split = _splitter(text, layout)
    # A column that the file lacks is read from an empty cell after its last.
    pick = itemgetter(*(layout.columns.index(name) if name in layout.columns else width for name in COLUMNS))
    for number, row in _whole_rows(text, layout):
        if isinstance(row, BadRow):
            yield number, row.text, row
            continue
        try:
            cells = split(row)
            if len(cells) != width:
                cells = _fit_to_header(cells, layout.columns)
        except UsageError as error:
            if not _DECORATION.fullmatch(row):
                yield number, row, BadRow(row, str(error))
            continue
        cells.append("")
        picked = pick(cells)
        time = picked[1]
        # Files that were joined repeat their header.
        if time[:1].isdigit() or not (_DECORATION.fullmatch(row) or _column(time) == "erstellt_am"):
            yield number, row, picked


def _column(cell: str) -> str:
    return _NAMES.get(_NOT_IN_A_NAME.sub("", cell.lower().removeprefix("pipeline_log.")), "")


def _validate_columns(columns: list[str], number: int) -> list[str]:
    # Without both ids, rows would land outside their pair, where `erase` cannot find them.
    wanted = (*REQUIRED_COLUMNS, *(COLUMNS[-2:] if set(COLUMNS[-2:]) & set(columns) else ()))
    if missing := [name for name in wanted if name not in columns]:
        raise UnreadableFile(
            f"has no column {' and no '.join(missing)} in its header (line {number}). Export all columns."
        )
    if twice := [name for name in COLUMNS if columns.count(name) > 1]:
        raise UnreadableFile(f"has the column {twice[0]} twice in its header (line {number}).")
    return columns


def _fit_to_header(cells: list[str], columns: Sequence[str]) -> list[str]:
    """Give a row the header's width, as spreadsheets add or drop empty cells at its end."""
    width = len(columns)
    if any(cell.strip() for cell in cells[width:]) or any(columns[len(cells) :]):
        raise UsageError(f"it has {len(cells)} {'cell' if len(cells) == 1 else 'cells'} for {width} columns")
    return (cells + [""] * width)[:width]


def _whole_rows(text: LineReader, layout: Layout) -> Iterator[tuple[int, str | BadRow]]:
    """Join the lines of a quoted cell. A line that looks like a row ends the cell, so a stray quote spoils one row."""
    held: list[str] = []
    start = size = 0
    for number, line in islice(text.lines(), layout.header_line, None):
        if held:
            if isinstance(line, str) and (line[0].isspace() or line.count(layout.delimiter) < len(layout.columns) - 1):
                if size <= text.line_bytes:
                    held.append(line)
                size += len(line)
                if line.count('"') % 2:
                    yield start, text.validated(start, "".join(held))
                    held.clear()
                continue
            yield start, text.validated(start, "".join(held))
            held.clear()
        if isinstance(line, str) and line.count('"') % 2:
            held, start, size = [line], number, len(line)
        else:
            yield number, line
    if held:
        yield start, text.validated(start, "".join(held))


def _splitter(text: LineReader, layout: Layout) -> Callable[[str], list[str]]:
    delimiter = layout.delimiter
    if delimiter in "\t|" and re.search(rf"(?m)(?:^|[{delimiter}]) ?\{{\"[^\"]", text.head):
        return _unquoted_splitter(layout, from_copy=delimiter == "\t" and _is_from_copy(text.head, layout))
    csv.field_size_limit(max(csv.field_size_limit(), text.line_bytes))
    pending: list[str] = []
    reader = csv.reader(iter(pending.pop, None), delimiter=delimiter, skipinitialspace=True)
    escape = _OTHER_ESCAPE.search(text.head)

    def split(row: str) -> list[str]:
        pending.append(_with_doubled_quotes(row, escape[1]) if escape else row)
        try:
            return next(reader)
        except IndexError:
            raise UsageError("a quote is opened and never closed") from None
        except csv.Error:
            raise UsageError("a quote stands in the middle of a cell") from None

    return split


def _with_doubled_quotes(row: str, escape: str) -> str:
    """Rewrite escaped quotes as CSV doubles them. pgAdmin escapes with an apostrophe, others with a backslash."""
    mark = re.escape(escape)

    def respelled(cell: re.Match[str]) -> str:
        return re.sub(f'{mark}([{mark}"])', lambda escaped: escaped[1].replace('"', '""'), cell[0])

    return re.sub(f'(?s)"(?:{mark}.|[^"{mark}])*+"?', respelled, row)


def _is_from_copy(head: str, layout: Layout) -> bool:
    """Recognise COPY's text format, which has no header unless asked, writes NULL as \\N, and doubles backslashes."""
    return not layout.header_line or re.search(r'\t\\N[\t\n]|[^\\]\\\\"[^,}\]]', head) is not None


def _unquoted_splitter(layout: Layout, *, from_copy: bool) -> Callable[[str], list[str]]:
    """Split rows that use no quoting. Only `inhalt` can hold the delimiter, so cells are counted from both ends."""
    before = layout.columns.index("inhalt")
    after = len(layout.columns) - before - 1

    def split(row: str) -> list[str]:
        *first, rest = row.split(layout.delimiter, before)
        cells = [cell.strip() for cell in (*first, *rest.rsplit(layout.delimiter, after))]
        return [_COPY_ESCAPE.sub(lambda found: _COPY_ESCAPED[found[1]], cell) for cell in cells] if from_copy else cells

    return split
