"""Every reader takes UTF-8, UTF-16 and Windows-1252 as the text that was meant, and names what it cannot read."""

import gzip
import io
import json
import subprocess
import sys

import pytest

from otel_novaberg import UsageError
from otel_novaberg.support.text import read_text
from tests.files.samples import as_csv, as_jsonl, entry

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
TEXTS = [
    'name = "Büro"\n',
    '{"ada": ["ä"]}',
    "- [x] It’s 5° – or „Spaß“ für 3 €\n",
    "nach Hause, Zoë",
    "| weights | placebo |\n|---|---|\n| 0.4 ± 0.1 | × |\n",
    '<meta charset="iso-8859-1"> Köln',
    "x" * 300_000 + "ü\n",
]


def places(*names):
    return [entry(number, inhalt={"ort": name}) for number, name in enumerate(names, 1)]


def stored_places(sql):
    rows = sql("SELECT content FROM records WHERE content LIKE '%\"ort\"%' ORDER BY time")
    return [json.loads(row["content"])["ort"] for row in rows]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_file_gives_the_text_that_was_saved(file, encoding):
    assert [read_text(file(text.encode(encoding)), 10**6) for text in TEXTS] == TEXTS


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Größe\n".encode() + "Köln\n".encode("cp1252"), "in a mix of UTF-8 and another encoding"),
        ("Größe für".encode()[:-2], "not valid UTF-8"),
        ("\ufeffGröße ".encode() + b"\xff", "in a mix of UTF-8 and another encoding"),
        ("Größe".encode("utf-16")[:-1], "not valid UTF-16"),
        ("Größe \ud83e!".encode("utf-16", "surrogatepass"), "not plain text"),
        ("Größe".encode("utf-32"), "not plain text in UTF-8, UTF-16 or Windows-1252"),
        (gzip.compress(b"name = 1", mtime=0), "not plain text"),
        ("Die Tür ist zu".encode("cp850"), "not valid CP1252"),
    ],
    ids=["mixed", "cut", "marked", "cut UTF-16", "half an emoji", "UTF-32", "gzip", "DOS"],
)
def test_a_file_that_cannot_be_decoded_is_refused_with_the_cause(file, data, cause):
    with pytest.raises(UsageError, match=f"notes.txt is {cause}.* Save it as UTF-8"):
        read_text(file(data, "notes.txt"), 1000)


def test_a_file_may_be_truncated_in_the_middle_of_a_character(file):
    assert read_text(file("Größe für"), 9, truncate=True) == "Größe f"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_an_import_stores_the_text_that_was_saved(cli, file, sql, encoding):
    names = ["Ulm", "Köln", "weiß…", "„Straße“ 5 €"]

    cli("import", file(as_csv(places(*names)).encode(encoding)))

    assert stored_places(sql) == names


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("spell", [as_csv, lambda rows: json.dumps(rows, ensure_ascii=False)], ids=["CSV", "array"])
def test_the_first_umlaut_may_come_megabytes_into_a_pipe(cli, sql, monkeypatch, encoding, spell):
    plain = [entry(0, inhalt={"text": "x " * 25_000})] * 60
    data = spell(plain + places("Köln", "Gießen")).encode(encoding)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))

    assert cli("import", "-", "--json").json["rejected"] == 0
    assert stored_places(sql) == ["Köln", "Gießen"]


@pytest.mark.parametrize(
    ("encoding", "damage", "cause"),
    [
        ("utf-8", b"\xf6", "it is not valid UTF-8"),
        ("cp1252", "ö".encode(), "it is in a mix of UTF-8 and another encoding"),
        ("utf-16", "\ud83e".encode("utf-16-le", "surrogatepass"), "it is not valid UTF-16"),
    ],
    ids=["UTF-8", "Windows-1252", "UTF-16"],
)
def test_a_row_in_another_encoding_is_rejected_alone(cli, file, sql, encoding, damage, cause):
    placeholder = "#".encode(encoding).removeprefix("".encode(encoding))
    data = as_jsonl(places("Köln", "G#rlitz", "Gießen")).encode(encoding).replace(placeholder, damage)

    problems = cli("import", file(data), "--json").json["problems"]

    assert [(problem["line"], problem["cause"]) for problem in problems] == [(2, cause)]
    assert stored_places(sql) == ["Köln", "Gießen"]


def test_a_damaged_first_row_does_not_settle_the_encoding(cli, file, sql):
    data = as_jsonl(places("Köln #", "Gießen")).encode().replace(b"#", b"\xff")

    assert cli("import", file(data), "--json").json["rejected"] == 1
    assert stored_places(sql) == ["Gießen"]


def test_utf_16_that_was_cut_short_keeps_its_whole_rows(cli, file, sql):
    ran = cli("import", file(as_jsonl(places("Köln", "Gießen")).encode("utf-16")[:-9]))

    assert (ran.code, "ends in the middle of a character" in ran.err) == (1, True)
    assert stored_places(sql) == ["Köln"]


def test_an_agent_that_only_records_does_not_load_the_detector(file, store):
    agent = """
import sys
from otel_novaberg import connect
with connect(sys.argv[1], sys.argv[2]) as log, log.turn("t-1", ("ada", "nova")):
    log.decision("reply", {"tone": "förmlich"})
print("chardet" in sys.modules)
"""
    profile = file('name = "shop"\n[nodes.reply]\n', "shop.toml")

    done = subprocess.run([sys.executable, "-c", agent, store, profile], capture_output=True, text=True, check=True)

    assert done.stdout == "False\n"
