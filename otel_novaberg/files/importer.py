"""Imports files: finds out what each one is, lands its good rows, and names the bad ones."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, BinaryIO

from otel_novaberg.files import csv_reader, export_format, json_reader, otlp
from otel_novaberg.files.entries import COLUMNS
from otel_novaberg.files.host_rows import HostRows, is_host_row
from otel_novaberg.files.incoming import incoming
from otel_novaberg.files.lines import BadRow, LineReader, UnreadableFile
from otel_novaberg.files.loader import Loader
from otel_novaberg.files.rejects import STANDARD_INPUT, Rejects
from otel_novaberg.files.restorer import Restorer
from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.runtime import Runtime
from otel_novaberg.store import profiles
from otel_novaberg.store.retention import retention_days
from otel_novaberg.support.masking import masked
from otel_novaberg.support.text import ENCODING_NAMES, encodable

_PROGRESS_EVERY_ROWS = 10_000
_REJECTS_NAMED = 20
_KNOWN_FORMATS = "Novaberg's pipeline_log as CSV or JSON, OTLP/JSON, or an export of otel-novaberg"


@dataclass(kw_only=True, slots=True)
class Summary:
    """Each row of the files is imported, a duplicate, or rejected."""

    imported: int = 0
    duplicates: int = 0
    rejected: int = 0
    erased: int = 0  # of the rejected: older than the erasure of their pair, and written nowhere
    due: int = 0  # of the imported: already past retention
    events: int = 0
    ignored: int = 0  # OTLP spans that are not meant for us
    problems: list[dict[str, Any]] = field(default_factory=list)  # the first rejected rows: file, line, cause
    errors: list[str] = field(default_factory=list)  # files that could not be read to their end
    notes: list[str] = field(default_factory=list)


class Importer:
    """With *profile_is_chosen*, the runtime's profile also reads Novaberg's export, which else implies its own."""

    def __init__(
        self,
        runtime: Runtime,
        rejects: Rejects,
        *,
        now: datetime,
        profile_is_chosen: bool = False,
        progress: Callable[[str, int], None] = lambda name, rows: None,
    ) -> None:
        self.summary = Summary()
        self._runtime = runtime
        self._rejects = rejects
        self._now = now
        self._progress = progress
        self._host_profile = runtime.profile if profile_is_chosen or runtime.profile.name == NOVABERG.name else NOVABERG
        self._registered: set[str] = set()
        self._name = ""
        self._export_is_open = False
        self._export_lines = 0

    def read(self, name: str, file: BinaryIO) -> None:
        """Import one file. If it breaks off, the rows before that place have landed."""
        self._name, self._export_is_open = name, False
        try:
            self._read(LineReader(file, self._runtime.settings.limits.import_line_bytes))
            if self._export_is_open:
                raise UnreadableFile("is an export that lacks its last line. It was probably cut short.")
        except UnreadableFile as error:
            self.summary.errors.append(f"{self._subject()} {error}")
        except UnicodeDecodeError:  # only half a unit of UTF-16 at the very end cannot be carried on
            self.summary.errors.append(
                f"{self._subject()} ends in the middle of a character. It was probably cut short."
            )

    def retention_days(self) -> int:
        return self._runtime.settings.retention_days or retention_days(self._runtime.store)

    def _read(self, text: LineReader) -> None:
        rows: Iterator[tuple[int, str, Any]]
        take: Callable[[int, Any], None]
        if layout := csv_reader.layout_of(text.head):
            rows, take = csv_reader.table_rows(text, layout), self._take_cells
        elif json_reader.is_json(text.head) or not text.head.strip():
            rows, take = json_reader.json_rows(text), self._take_object
        else:
            raise UnreadableFile(
                f"is in no known format or encoding. Import reads {_KNOWN_FORMATS}, in {ENCODING_NAMES}; "
                f"a CSV header is {','.join(COLUMNS)}."
            )
        count = 0
        try:
            for count, (line, row, value) in enumerate(rows, 1):
                try:
                    if type(value) is BadRow:
                        raise UsageError(value.cause)
                    take(line, value)
                except UsageError as error:
                    self._reject(line, str(error), row)
                if not count % _PROGRESS_EVERY_ROWS:
                    self._progress(self._name, count)
        finally:
            self._finish_file()
        if not count:
            self.summary.notes.append(f"{self._subject()} holds no rows.")

    def _subject(self) -> str:
        return "Standard input" if self._name == STANDARD_INPUT else encodable(self._name)

    def _take_cells(self, _: int, cells: Any) -> None:
        self._loader.add(self._host_rows.from_cells(cells))

    def _take_object(self, line: int, value: object) -> None:
        if not isinstance(value, dict):
            raise UsageError("it is no JSON object")
        if "time_ns" in value:
            self._export_lines += 1
            self._restorer.flush()
            self._loader.add(export_format.read_row(value, self._runtime.settings.limits))
        elif "entity_type" in value:
            self._export_lines += 1
            self._restorer.add(export_format.read_event(value))
        elif "resourceSpans" in value or "resource_spans" in value:
            self._take_otlp(line, value)
        elif value.get("format") == export_format.FORMAT:
            self._take_first_or_last_line(value)
        elif is_host_row(value):
            self._loader.add(self._host_rows.from_object(value))
        else:
            raise UsageError(f"it is in no known format. Import reads {_KNOWN_FORMATS}")

    def _take_first_or_last_line(self, value: Mapping[str, Any]) -> None:
        seen, self._export_lines = self._export_lines, 0
        self._export_is_open = "end" not in value
        if self._export_is_open:
            export_format.check_version(value)
        elif (written := export_format.lines_written(value)) > seen:
            self.summary.notes.append(
                f"{self._subject()} has only {seen:,} of the {written:,} lines that were exported."
            )

    def _take_otlp(self, line: int, document: Mapping[str, Any]) -> None:
        decoded = otlp.rows_of_json(document, self._runtime.recorder.builder)
        self.summary.ignored += decoded.ignored
        for cause in decoded.rejected:
            # The document also holds other spans, with whatever chat text they carry.
            self._reject(line, cause, "")
        if decoded.rows:
            self._register(self._runtime.profile)
        for stamp, record in decoded.rows:
            self._loader.add(incoming(stamp, record))

    def _reject(self, line: int, cause: str, row: str) -> None:
        cause = masked(encodable(cause))
        self.summary.rejected += 1
        if len(self.summary.problems) < _REJECTS_NAMED:
            self.summary.problems.append({"file": encodable(self._name), "line": line, "cause": cause})
        self._rejects.add(self._name, line, cause, row)

    def _register(self, profile: Profile) -> None:
        if profile.fingerprint not in self._registered:
            self._runtime.location.prepare()
            profiles.register(self._runtime.store, profile.definition)
            profiles.note_last_used(self._runtime.location, profile)
            self._registered.add(profile.fingerprint)

    @cached_property
    def _host_rows(self) -> HostRows:
        self._register(self._host_profile)
        builder = self._runtime.recorder.builder.with_profile(self._host_profile)
        return HostRows(builder, self._runtime.settings.zone, self._runtime.service_name)

    @cached_property
    def _loader(self) -> Loader:
        """Made at a file's first row, after any retention setting that the file brings."""
        return Loader(self._runtime.store, due_before=self._now - timedelta(days=self.retention_days()))

    @cached_property
    def _restorer(self) -> Restorer:
        return Restorer(self._runtime.store)

    def _finish_file(self) -> None:
        summary = self.summary
        if restorer := self.__dict__.pop("_restorer", None):
            restorer.flush()
            summary.events += restorer.restored
            if restorer.kept_own_retention:
                summary.notes.append("The store already had rows, so it keeps its own retention setting.")
        if loader := self.__dict__.pop("_loader", None):
            loader.finish()
            summary.imported += loader.landed.imported
            summary.duplicates += loader.landed.duplicates
            summary.rejected += loader.landed.erased
            summary.erased += loader.landed.erased
            summary.due += loader.landed.due
