"""Every reader takes Unicode as it is and any other encoding by name, and says what it cannot read."""

import gzip
import io
import json

import pytest

from otel_novaberg import UsageError
from otel_novaberg.files.lines import UnreadableFile
from otel_novaberg.support.text import read_text
from tests.files.samples import as_csv, as_jsonl, entry, read

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# How a file was saved, and what --encoding says. A byte order mark counts for more than the flag.
SAVED_AND_NAMED = [*((saved, None) for saved in UNICODE), ("cp1252",) * 2, ("utf-8-sig", "cp1252"), ("utf-16", "utf-8")]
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


def flag(encoding):
    return ("--encoding", encoding) if encoding else ()


@pytest.mark.parametrize(("saved", "named"), SAVED_AND_NAMED)
def test_a_file_gives_the_text_that_was_saved(file, saved, named):
    assert [read_text(file(text.encode(saved)), 10**7, encoding=named) for text in TEXTS] == TEXTS


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("Köln".encode("cp1252"), "not valid UTF-8"),
        ("Größe\n".encode() + "Köln\n".encode("cp1252"), "not valid UTF-8"),
        ("Größe für".encode()[:-2], "not valid UTF-8"),
        ("Größe".encode("utf-16")[:-1], "not valid UTF-16"),
        ("Größe \ud83e!".encode("utf-16", "surrogatepass"), "not valid UTF-16"),
        (gzip.compress(b"name = 1", mtime=0), "not valid UTF-8"),
        (b"name\0\0", "not plain text"),
    ],
    ids=["Windows-1252", "mixed", "cut", "cut UTF-16", "half an emoji", "gzip", "binary"],
)
def test_a_refusal_names_the_cause_and_the_flag_only_where_there_is_one(file, data, cause):
    with pytest.raises(UsageError, match=rf"notes.txt is {cause}\. Save it as UTF-8\.$"):
        read_text(file(data, "notes.txt"), 1000)
    with pytest.raises(UsageError, match=f"notes.txt is {cause}.* --encoding cp1252"):
        read_text(file(data, "notes.txt"), 1000, encoding="utf-8")


def test_a_file_may_be_truncated_in_the_middle_of_a_character(file):
    assert read_text(file("Größe für"), 9, truncate=True) == "Größe f"


def test_an_import_stores_the_text_that_was_saved(cli, file, sql):
    """In Windows-1252, `weiß…` is valid UTF-8 by chance. A row that was read otherwise would be no duplicate."""
    names = ["weiß…", "Ulm", "Köln", "„Straße“ 5 €"]

    for encoding in ("cp1252", "utf-8", None):
        ways = [saved for saved, named in SAVED_AND_NAMED if named == encoding]
        paths = [file(as_csv(places(*names)).encode(saved), saved) for saved in ways]
        result = cli("import", *paths, *flag(encoding), "--json").json
        assert result["imported"] + result["duplicates"] == len(names) * len(paths)

    assert stored_places(sql) == names


def test_a_row_that_is_utf_8_by_chance_does_not_settle_the_encoding():
    with pytest.raises(UnreadableFile, match="not valid UTF-8 in line 3"):
        read(as_csv(places("weiß…", "Köln", "groß…")).encode("cp1252"))


@pytest.mark.parametrize("spell", [as_csv, lambda rows: json.dumps(rows, ensure_ascii=False)], ids=["CSV", "array"])
def test_an_import_stops_where_the_encoding_shows_to_be_wrong_and_goes_on_with_the_flag(cli, sql, monkeypatch, spell):
    """In Windows-1252, `weiß…` is valid UTF-8 by chance, and would be stored as other text."""
    plain = [entry(0, inhalt={"text": "x " * 25_000})] * 60
    data = spell(plain + places("Ulm", "Köln", "weiß…")).encode("cp1252")

    def piped(*arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return cli("import", "-", *arguments)

    stopped = piped()
    assert (stopped.code, stored_places(sql)) == (1, ["Ulm"])
    assert f"is not valid UTF-8 in line {63 if spell is as_csv else 1}." in stopped.err
    assert "--encoding cp1252" in stopped.err
    assert piped("--encoding", "cp1252").code == 0
    assert stored_places(sql) == ["Ulm", "Köln", "weiß…"]


@pytest.mark.parametrize(
    ("saved", "named", "damage"),
    [("utf-8", "utf-8", b"\xf6"), ("cp1252", "cp1252", b"\x81"), ("utf-16", None, b"\x3e\xd8")],
    ids=["UTF-8", "Windows-1252", "UTF-16"],
)
def test_a_damaged_row_is_rejected_alone(cli, file, sql, saved, named, damage):
    placeholder = "#".encode(saved).removeprefix("".encode(saved))
    data = as_jsonl(places("Köln", "G#rlitz", "Gießen")).encode(saved).replace(placeholder, damage)

    problems = cli("import", file(data), *flag(named), "--json").json["problems"]

    assert [(problem["line"], problem["cause"]) for problem in problems] == [(2, f"it is not valid {saved.upper()}")]
    assert stored_places(sql) == ["Köln", "Gießen"]


def test_with_the_encoding_named_a_damaged_first_row_costs_no_other(cli, file, sql):
    data = as_jsonl(places("Köln #", "Gießen")).encode().replace(b"#", b"\xff")

    assert cli("import", file(data), "--encoding", "utf-8", "--json").json["rejected"] == 1
    assert stored_places(sql) == ["Gießen"]


def test_utf_16_that_was_cut_short_keeps_its_whole_rows(cli, file, sql):
    ran = cli("import", file(as_jsonl(places("Köln", "Gießen")).encode("utf-16")[:-9]))

    assert "line 2: it is not valid UTF-16" in ran.err
    assert stored_places(sql) == ["Köln"]


@pytest.mark.parametrize(
    ("name", "code", "message"), [("ansi-ish", 2, "is not known"), ("hex", 2, "is not known"), ("utf-16", 1, "UTF-16")]
)
def test_an_encoding_that_cannot_be_right_is_refused(cli, file, name, code, message):
    ran = cli("import", file(as_csv()), "--encoding", name)

    assert (ran.code, message in ran.err) == (code, True)


def test_a_memory_file_is_read_with_the_flag(cli, file):
    path = file("- When I yawn, then grüß kurz.\n".encode("cp1252"), "MEMORY.md")
    command = ("intentions", "import", path, "--user", "ada", "--character", "nova", "--json")

    assert "--encoding cp1252" in cli(*command).err
    assert "grüß kurz" in cli(*command, "--encoding", "cp1252").json["changed"][0]["then"]


def test_an_experiments_turns_are_read_with_the_flag(cli, file, store):
    command = ("experiment", file('{"zoë": []}'.encode("cp1252"), "turns.json"), "--demo", "--store", store)

    assert "--encoding cp1252" in cli(*command).err
    assert "'zoë' has no such list" in cli(*command, "--encoding", "cp1252").err
