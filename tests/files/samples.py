"""A small made-up pipeline_log, and its rows as the readers see them."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from otel_novaberg import Limits, UsageError
from otel_novaberg.files import csv_reader, json_reader
from otel_novaberg.files.entries import COLUMNS
from otel_novaberg.files.host_rows import HostRows
from otel_novaberg.files.lines import BadRow, LineReader
from otel_novaberg.profiles.novaberg import NOVABERG
from otel_novaberg.recording.builder import RecordBuilder

BERLIN = ZoneInfo("Europe/Berlin")
START = datetime(2026, 7, 4, 12, 30, 15, tzinfo=UTC)
SPAN = "81237df1-9a42-4f41-bf40-8a0216f43038"
TURN_ROH = {
    "user_prompt": 'Wächst "Rucola" im Schatten; geht\'s | oder nicht?\nC:\\Beete',
    "response": "Ja, im Halbschatten.",
    "herkunft": "nutzer_turn",
    "user_emotion": {"tone": "direkt", "emotion": "neugierig", "prompt_topic": "Rucola"},
    "nova_emotion": {"tone": "empathisch", "emotion": "freude", "prompt_topic": "Rucola"},
}


def entry(number, *, at=None, **fields):
    time = at or START + timedelta(seconds=number)
    row = {"id": number, "erstellt_am": time.isoformat(" "), "turn_id": "t-1", "span_id": None, "quelle": "user"}
    return (
        row | {"node": "salienz", "art": "berechnung", "inhalt": {}, "user_id": "ada", "character_id": "nova"} | fields
    )


ENTRIES = [
    entry(1, art="span_start", span_id=SPAN),
    entry(2, span_id=SPAN, inhalt={"salienz": 0.6, "schritt": "bewertung", "themen": ["Größe", "Beet"]}),
    entry(3, art="turn_roh", node="dispatcher", inhalt=TURN_ROH),
    entry(4, turn_id="unbekannt", node="synapsen_promotion", user_id=None, character_id=None, inhalt={"n": 1}),
]


def cells(row, null=""):
    spelled = row | {"inhalt": json.dumps(row["inhalt"], ensure_ascii=False)}
    return [null if spelled[name] is None else str(spelled[name]) for name in COLUMNS]


def as_csv(rows=ENTRIES, *, null="", **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([COLUMNS, *(cells(row, null) for row in rows)])
    return text.getvalue()


def as_jsonl(rows=ENTRIES):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def host_rows(limits=None):
    return HostRows(RecordBuilder(NOVABERG, limits or Limits()), BERLIN, "test")


def parsed_row(line):
    row = json.loads(line)
    return row | {"content": json.loads(row["content"])} if isinstance(row.get("content"), str) else row


def read(data, limits=None):
    """Return the rows of a file, parsed, and the cause for each bad line. No store is needed."""
    text = LineReader(
        io.BytesIO(data.encode() if isinstance(data, str) else data), (limits or Limits()).import_line_bytes
    )
    reader, layout = host_rows(limits), csv_reader.find_layout(text.head)
    rows, bad = [], {}
    for line, _, value in csv_reader.table_rows(text, layout) if layout else json_reader.json_rows(text):
        try:
            if isinstance(value, BadRow):
                raise UsageError(value.cause)
            rows.append(parsed_row((reader.from_cells if layout else reader.from_object)(value).line))
        except UsageError as error:
            bad[line] = str(error)
    return rows, bad
