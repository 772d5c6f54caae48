"""Imports files: finds out what each one is, stores its good rows, and reports the bad ones."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from otel_novaberg.files import csv_reader, export, json_reader, otlp
from otel_novaberg.files.entries import COLUMNS
from otel_novaberg.files.host_rows import HostRows, is_host_row
from otel_novaberg.files.lines import BadRow, LineReader, UnreadableFile
from otel_novaberg.files.loader import EventLoader, ImportSummary, RowLoader, incoming, register_profile
from otel_novaberg.files.rejects import Rejects
from otel_novaberg.files.span_loader import SpanLoader
from otel_novaberg.maintenance.retention import put_off_retention
from otel_novaberg.model.errors import NovabergError, UsageError
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.runtime import Runtime
from otel_novaberg.store.retention import retention_days
from otel_novaberg.support.dotted_paths import value_at
from otel_novaberg.support.text import encodable

STANDARD_INPUT = "-"

_PROGRESS_EVERY_ROWS = 10_000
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


class Importer:
    """One import. Novaberg's log is read with Novaberg's profile, unless *profile_is_chosen*."""

    def __init__(
        self, runtime: Runtime, *, rejects: Path | None, encoding: str | None, profile_is_chosen: bool
    ) -> None:
        self._runtime = runtime
        self._encoding = encoding
        self._host_profile = runtime.profile if profile_is_chosen or runtime.profile.name == NOVABERG.name else NOVABERG
        self._summary = summary = ImportSummary()
        self._rejects = Rejects(summary, rejects)
        self._events = EventLoader(runtime.store, summary)
        self._rows = RowLoader(runtime.store, summary, runtime.settings.retention_days)
        self._spans = SpanLoader(runtime.store, summary, self._rows)
        self._has_otlp_rows = False
        # Of the file that is being read:
        self._name = self._subject = ""
        self._export_is_open = False
        self._export_lines = 0

    def run(self, names: Sequence[str], progress: Callable[[str, int], None]) -> ImportSummary:
        """Import each file. If one breaks off, the rows before that place are stored, and the next file is read.

        *progress* gets a file's name and how many of its rows have been read.
        """
        summary, store, settings = self._summary, self._runtime.store, self._runtime.settings
        with closing(self._rejects):
            for name in names:
                self._name, self._export_is_open, self._export_lines = name, False, 0
                self._subject = "Standard input" if name == STANDARD_INPUT else encodable(name)
                try:
                    with nullcontext(sys.stdin.buffer) if name == STANDARD_INPUT else Path(name).open("rb") as file:
                        self._read(LineReader(file, settings.limits.import_line_bytes, self._encoding), progress)
                except UnreadableFile as error:
                    summary.errors.append(f"{self._subject} {error}")
                finally:
                    self._events.flush()
                    self._rows.flush()
        self._spans.finish()  # only now, as a trace's spans may lie in several files
        summary.rejected += summary.erased
        summary.retention_days = settings.retention_days or retention_days(store)
        if summary.due:
            summary.kept_until = put_off_retention(store, datetime.now(UTC))
        return summary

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
                self._rejects.add(self._name, line, str(error), row)
            if not count % _PROGRESS_EVERY_ROWS:
                progress(self._name, count)
        if not count:
            self._summary.notes.append(f"{self._subject} holds no rows.")
        if self._export_is_open:
            raise UnreadableFile("is an export that lacks its last line. It was probably cut short.")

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
            note = f"{self._subject} has only {seen:,} of the {written:,} lines that were exported."
            self._summary.notes.append(note)

    def _take_otlp(self, line: int, document: Mapping[str, Any]) -> None:
        parsed = otlp.rows_of_json(document, self._runtime.recorder)
        self._summary.ignored += parsed.ignored
        for cause in parsed.rejected:
            # The document also holds other spans, with whatever chat text they carry.
            self._rejects.add(self._name, line, cause, "")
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
