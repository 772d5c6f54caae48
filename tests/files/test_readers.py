"""A file as a tool or a person saves it gives the clean file's rows, or a cause."""

import csv
import gzip
import json
from datetime import datetime

import pytest

from otel_novaberg import UsageError
from otel_novaberg.files.entries import COLUMNS
from otel_novaberg.files.lines import HEAD_BYTES, UnreadableFile
from otel_novaberg.files.parsing import parsed_time_us
from tests.files.samples import BERLIN, ENTRIES, START, TURN_ROH, as_csv, as_jsonl, cells, entry, read

CLEAN = as_csv()
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = [
    row | {"erstellt_am": f"{datetime.fromisoformat(row['erstellt_am']).astimezone(BERLIN):%d.%m.%Y %H:%M:%S}"}
    for row in ENTRIES
]


def joined(delimiter, spell=str, null=""):
    return "".join(delimiter.join(map(spell, cells(row, null))) + "\n" for row in ENTRIES)


def pgadmin_quoted(cell):
    return '"' + cell.replace("'", "''").replace('"', "'\"") + '"'


def with_printed_content():
    rows = [[*cells(row)[:7], json.dumps(row["inhalt"], indent=2), *cells(row)[8:]] for row in ENTRIES]
    return "\n".join([HEADER, *(",".join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)])


SAVED = {
    "German Excel": "sep=;\r\n" + as_csv(GERMAN, delimiter=";", lineterminator="\r\n") + ";;;;;;;;;\r\n",
    "Excel UTF-8": as_csv(delimiter=";").encode("utf-8-sig"),
    "Excel Unicode text": as_csv(delimiter="\t").encode("utf-16"),
    "title rows": "Export, Juli,,\n\n" + CLEAN,
    "header case": HEADER.upper().replace("_", " ") + "\n" + BODY,
    "no header": BODY,
    "another column": "".join(f"x,{line}\n" for line in CLEAN.splitlines()),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "pgAdmin grid": as_csv(null="NULL", quoting=csv.QUOTE_ALL),
    "pgAdmin dialog": HEADER + "\n" + joined(",", pgadmin_quoted),
    "DBeaver CSV": as_csv(
        [row | {"erstellt_am": row["erstellt_am"][:19] + ".000 +0000"} for row in ENTRIES], null="[NULL]"
    ),
    "psql COPY text": joined("\t", lambda cell: cell if cell == "\\N" else cell.replace("\\", "\\\\"), "\\N"),
    "psql table": " " + " | ".join(COLUMNS) + "\n----+----\n" + joined(" | ") + "(4 rows)\n",
    "jsonb_pretty": with_printed_content(),
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON Lines": as_jsonl(),
    "JSON Lines by COPY": as_jsonl().replace("\\", "\\\\"),
    "JSON Lines with text for jsonb": as_jsonl([row | {"inhalt": json.dumps(row["inhalt"])} for row in ENTRIES]),
    "JSON with upper-case names": as_jsonl([{name.upper(): value for name, value in row.items()} for row in ENTRIES]),
    "JSON array": json.dumps(ENTRIES),
    "JSON array under a title": "// pipeline_log, Juli\n\n" + json.dumps(ENTRIES, indent=2),
    "DBeaver JSON": json.dumps({'select * from "pipeline_log"': ENTRIES}, indent="\t"),
    "jq": "".join(json.dumps(row, indent=2) + "\n" for row in ENTRIES),
}


def test_the_clean_file_gives_its_rows():
    rows, bad = read(CLEAN)

    assert (len(rows), bad) == (4, {})
    assert rows[2]["content"] == TURN_ROH
    assert rows[0]["time_ns"] == (START.timestamp() + 1) * 10**9
    assert (rows[1]["node"], rows[1]["step"], rows[1]["parent_span_id"]) == ("salience", "salienz", "bf408a0216f43038")
    assert "user_id" not in rows[3]


@pytest.mark.parametrize("how", SAVED)
def test_each_way_of_saving_gives_the_same_rows_and_ids(how):
    assert read(SAVED[how]) == read(CLEAN)


def test_import_recognises_each_way_of_saving(cli, file):
    result = cli("import", *(file(data, how) for how, data in SAVED.items()), "--json").json

    assert (result["imported"], result["duplicates"], result["rejected"]) == (4, 4 * (len(SAVED) - 1), 0)


def test_files_that_were_joined_repeat_their_header():
    assert read(CLEAN + "\ufeff" + CLEAN) == (read(CLEAN)[0] * 2, {})


def test_an_array_is_read_across_the_reader_s_buffers():
    many = [entry(number, inhalt={"text": '}{"' * 300}) for number in range(3 * HEAD_BYTES // 1000)]

    assert read(json.dumps(many)) == read(as_jsonl(many))


@pytest.mark.parametrize(
    "spelled",
    [
        *("2026-07-04 12:30:15+00", "2026-07-04T12:30:15Z", "2026-07-04 14:30:15", "2026-07-04 14:30:15.000 +0200"),
        *("04.07.2026 14:30:15", "4.7.26 14:30:15,000", "04.07.2026 14:30:15 CEST", "2026/07/04 2:30:15 PM"),
    ],
)
def test_a_time_without_an_offset_is_the_user_s(spelled):
    assert parsed_time_us(spelled, BERLIN) == START.timestamp() * 10**6


def test_an_hour_that_comes_twice_is_read_as_the_first():
    assert parsed_time_us("25.10.2026 02:30", BERLIN) == parsed_time_us("2026-10-25 02:30+02", BERLIN)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"erstellt_am": "07/04/2026 14:30"}, "day or the month first"),
        ({"erstellt_am": "30:15.0"}, "not a date with a time of day"),
        ({"erstellt_am": "2026-07-04"}, "not a date with a time of day"),
        ({"erstellt_am": "31.02.2026 10:00"}, "not in the calendar"),
        ({"erstellt_am": "0001-01-01 00:00"}, "not between"),
        ({"erstellt_am": None}, "erstellt_am is empty"),
        ({"art": "swich"}, "Did you mean 'switch'?"),
        ({"node": ""}, "node is empty"),
        ({"character_id": None}, "half a pair"),
        ({"art": "turn_roh", "user_id": None, "character_id": None}, "needs a pair"),
        ({"turn_id": "t" * 257}, "the limit is 256"),
    ],
)
@pytest.mark.parametrize(("spell", "line"), [(as_csv, 3), (as_jsonl, 2)])
def test_a_bad_row_is_named_by_line_and_cause(fields, cause, spell, line):
    rows, bad = read(spell([entry(1), entry(2, **fields), entry(3)]))

    assert len(rows) == 2
    assert list(bad) == [line]
    assert cause in bad[line]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (b'9,2026-07-04 10:00,t,,q,n,switch,"{""a"": 1,ada,nova', "never closed"),
        (b"9,2026-07-04 10:00,t", "3 cells for 10 columns"),
        (b"9,2026-07-04 10:00,t,,q,n,switch,{oops},ada,nova", "inhalt is not valid JSON"),
        (b"9,2026-07-04 10:00,t\xff,,q,n,switch,{},ada,nova", "not valid UTF-8"),
    ],
)
def test_a_broken_line_costs_no_other_row(broken, cause):
    rows, bad = read(CLEAN.encode("utf-8-sig") + broken + b"\n" + BODY.encode())

    assert len(rows) == 8
    assert list(bad) == [6]
    assert cause in bad[6]


def test_a_mistake_in_an_array_costs_only_its_object():
    rows, bad = read("[\n" + ",\n".join([json.dumps(entry(1)), '{"id": oops}', json.dumps(entry(3))]) + "\n]")

    assert (len(rows), list(bad)) == (2, [3])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04", "Excel workbook"),
        (CLEAN.replace("inhalt", "content"), "no column inhalt"),
        (CLEAN.replace("character_id", "figur"), "no column character_id"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-30], "incomplete gzip"),
        (json.dumps(ENTRIES)[:-40], "never closed"),
        (json.dumps(ENTRIES)[:-1], "cut short"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_says_why(data, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(data)


def test_a_number_is_no_time():
    with pytest.raises(UsageError, match="2026-09-04"):
        parsed_time_us(46207.6, BERLIN)
