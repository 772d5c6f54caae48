"""Imports files: finds out what each one is, stores its good rows, and reports the bad ones."""

import itertools
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from otel_novaberg.files import csv_reader, export, json_reader, otlp
from otel_novaberg.files.entries import COLUMNS
from otel_novaberg.files.host_rows import HostRows, is_host_row
from otel_novaberg.files.lines import BadRow, LineReader, UnreadableFile
from otel_novaberg.files.loader import EventLoader, ImportSummary, RowLoader, incoming, register_profile
from otel_novaberg.files.span_loader import SpanLoader
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.retention import retention_days
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import encodable

STANDARD_INPUT = "-"

_PROGRESS_EVERY_ROWS = 10_000
_REJECTS_NAMED = 20
_KNOWN_FORMATS = "Novaberg's pipeline_log as CSV or JSON, OTLP/JSON, or an export of otel-novaberg"
_OTHER_FORMATS = {  # by a field that each has
    "spans.0.operationName": "Jaeger",
    "data.0.spans.0.operationName": "Jaeger",
    "localEndpoint": "Zipkin",
    "context.span_id": "the Python SDK's console exporter",
}


def check_paths(names: Sequence[str], rejects: Path | None) -> None:
    """Raise if a file to import is missing, so that a mistyped name stops the call before anything is stored."""
    for path in (Path(name) for name in names if name != STANDARD_INPUT):
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Name the files in it.")
        if not path.exists():
            raise NovabergError(f"There is no file {path}.")
        if rejects and rejects.exists() and rejects.samefile(path):
            raise UsageError(f"--rejects names {path}, which is being imported.")
    if rejects and not rejects.parent.is_dir():
        raise UsageError(f"There is no folder {rejects.parent} for --rejects.")


def import_files(
    runtime: Runtime,
    names: Sequence[str],
    *,
    rejects: Path | None,
    encoding: str | None,
    profile_is_chosen: bool,
    progress: Callable[[str, int], None],
) -> ImportSummary:
    """Import each file. If one breaks off, the rows before that place are stored, and the next file is read.

    Novaberg's log is read with Novaberg's profile, unless *profile_is_chosen*. *progress* gets a file's name and how
    many of its rows have been read.
    """
    summary = ImportSummary()
    host_profile = runtime.profile if profile_is_chosen or runtime.profile.name == NOVABERG.name else NOVABERG
    # One loader serves all files, as a trace's spans may lie in several.
    spans = SpanLoader(runtime.store, summary, partial(_due_before, runtime))
    with closing(_Rejects(summary, rejects)) as rejected:
        for name in names:
            with nullcontext(sys.stdin.buffer) if name == STANDARD_INPUT else Path(name).open("rb") as file:
                _FileImport(runtime, host_profile, name, summary, rejected, spans).run(file, encoding, progress)
    spans.finish()
    summary.rejected += summary.erased
    summary.retention_days = _retention_days(runtime)
    return summary


class _FileImport:
    """The import of one file."""

    def __init__(
        self,
        runtime: Runtime,
        host_profile: Profile,
        name: str,
        summary: ImportSummary,
        rejects: "_Rejects",
        spans: SpanLoader,
    ) -> None:
        self._runtime = runtime
        self._host_profile = host_profile
        self._name = name
        self._subject = "Standard input" if name == STANDARD_INPUT else encodable(name)
        self._summary = summary
        self._reject = partial(rejects.add, name)
        self._spans = spans
        self._loaders = ExitStack()
        self._has_otlp_rows = False
        self._export_is_open = False
        self._export_lines = 0

    def run(self, file: BinaryIO, encoding: str | None, progress: Callable[[str, int], None]) -> None:
        try:
            with self._loaders:
                self._read(LineReader(file, self._runtime.settings.limits.import_line_bytes, encoding), progress)
            if self._export_is_open:
                raise UnreadableFile("is an export that lacks its last line. It was probably cut short.")
        except UnreadableFile as error:
            self._summary.errors.append(f"{self._subject} {error}")

    def _read(self, text: LineReader, progress: Callable[[str, int], None]) -> None:
        rows: Iterator[tuple[int, str, Any]]
        take: Callable[[int, Any], None]
        if layout := csv_reader.find_layout(text.head):
            rows, take = csv_reader.table_rows(text, layout), self._take_cells
        elif json_reader.is_json(text.head) or not text.head.strip():
            rows, take = json_reader.json_rows(text), self._take_object
        else:
            raise UnreadableFile(
                f"is in no known format or encoding. Import reads {_KNOWN_FORMATS}, in Unicode or as --encoding says; "
                f"a CSV header is {','.join(COLUMNS)}."
            )
        count = 0
        for count, (line, row, value) in enumerate(rows, 1):
            try:
                if type(value) is BadRow:
                    raise UsageError(value.cause)
                take(line, value)
            except UsageError as error:
                self._reject(line, str(error), row)
            if not count % _PROGRESS_EVERY_ROWS:
                progress(self._name, count)
        if not count:
            self._summary.notes.append(f"{self._subject} holds no rows.")

    def _take_cells(self, _: int, cells: Any) -> None:
        self._rows.add(self._host_rows.from_cells(cells))

    def _take_object(self, line: int, value: object) -> None:
        if not isinstance(value, dict):
            raise UsageError("it is no JSON object")
        if "time_ns" in value:
            self._export_lines += 1
            self._events.flush()
            self._rows.add(export.read_row(value, self._runtime.settings.limits))
        elif "entity_type" in value:
            self._export_lines += 1
            self._events.add(export.read_event(value))
        elif "resourceSpans" in value or "resource_spans" in value:
            self._take_otlp(line, value)
        elif "batches" in value or value_at(value, "trace.resourceSpans"):  # as Tempo gives a trace
            self._take_otlp(line, value["trace"] if "batches" not in value else {"resourceSpans": value["batches"]})
        elif value.get("format") == export.FORMAT:
            self._take_export_marker(value)
        elif is_host_row(value):
            self._rows.add(self._host_rows.from_object(value))
        elif other := next((name for path, name in _OTHER_FORMATS.items() if value_at(value, path)), None):
            raise UnreadableFile(f"holds spans in the JSON format of {other}. Import reads spans only as OTLP/JSON.")
        else:
            raise UsageError(f"it is in no known format. Import reads {_KNOWN_FORMATS}")

    def _take_export_marker(self, value: Mapping[str, Any]) -> None:
        seen, self._export_lines = self._export_lines, 0
        self._export_is_open = "end" not in value
        if self._export_is_open:
            export.check_version(value)
        elif (written := export.lines_written(value)) > seen:
            self._summary.notes.append(
                f"{self._subject} has only {seen:,} of the {written:,} lines that were exported."
            )

    def _take_otlp(self, line: int, document: Mapping[str, Any]) -> None:
        parsed = otlp.rows_of_json(document, self._runtime.recorder)
        self._summary.ignored += parsed.ignored
        for cause in parsed.rejected:
            # The document also holds other spans, with whatever chat text they carry.
            self._reject(line, cause, "")
        if not (self._has_otlp_rows or parsed.has_nothing_for_us) and (parsed.rows or parsed.spans):
            register_profile(self._runtime.store, self._runtime.profile)
            self._has_otlp_rows = True
        for stamp, record in parsed.rows:
            self._rows.add(incoming(stamp, record))
        self._spans.add(parsed.spans)

    @cached_property
    def _host_rows(self) -> HostRows:
        register_profile(self._runtime.store, self._host_profile)
        builder = self._runtime.recorder.builder.with_profile(self._host_profile)
        return HostRows(builder, self._runtime.settings.zone, self._runtime.service_name)

    @cached_property
    def _rows(self) -> RowLoader:
        """The loader for rows. It is made at the first row, so it uses any retention setting from the file."""
        loader = RowLoader(self._runtime.store, self._summary, due_before=_due_before(self._runtime))
        self._loaders.callback(loader.finish)
        return loader

    @cached_property
    def _events(self) -> EventLoader:
        loader = EventLoader(self._runtime.store, self._summary)
        self._loaders.callback(loader.flush)
        return loader


class _Rejects:
    """Counts rejected rows and writes them to a file, which is made at the first one and for its owner alone."""

    def __init__(self, summary: ImportSummary, path: Path | None) -> None:
        self._summary = summary
        self._path = path
        self._file: TextIO | None = None

    def add(self, source: str, line: int, cause: str, row: str) -> None:
        problem = {"file": encodable(source), "line": line, "cause": masked(encodable(cause))}
        self._summary.rejected += 1
        if len(self._summary.problems) < _REJECTS_NAMED:
            self._summary.problems.append(problem)
        self._file = self._file or self._open(source)
        self._file.write(json.dumps(problem | {"row": _without_secrets(row)}, ensure_ascii=False) + "\n")

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _open(self, source: str) -> TextIO:
        """Append to the file that was named. Else make a new one beside *source*, or failing that in this folder."""
        if self._path:
            return self._create(self._path, os.O_APPEND)
        beside = Path(source) if source != STANDARD_INPUT and Path(source).is_file() else Path("import")
        try:
            return self._create(_unused_rejects_path(beside), os.O_EXCL)
        except OSError:
            return self._create(_unused_rejects_path(Path(beside.name)), os.O_EXCL)

    def _create(self, path: Path, flag: int) -> TextIO:
        self._summary.rejects_file = str(path)
        return os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | flag, 0o600), "w", encoding="utf-8")


def _unused_rejects_path(source: Path) -> Path:
    names = (f"{source.name}.rejects{f'-{number}' if number > 1 else ''}.jsonl" for number in itertools.count(1))
    return next(path for path in map(source.with_name, names) if not path.exists())


def _without_secrets(row: str) -> str:
    row = encodable(row.rstrip("\n"))
    # The doubled quotes of CSV would hide a secret from the masking.
    undoubled = row.replace('""', '"')
    return hidden if (hidden := masked(undoubled)) != undoubled else masked(row)


def _due_before(runtime: Runtime) -> datetime:
    return datetime.now(UTC) - timedelta(days=_retention_days(runtime))


def _retention_days(runtime: Runtime) -> int:
    return runtime.settings.retention_days or retention_days(runtime.store)
