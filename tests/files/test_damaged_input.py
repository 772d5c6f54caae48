"""Seeded property tests: a changed file gives rows or a clear error. What the readers pass, the store takes."""

import gzip
import json
import random
import re
from pathlib import Path

from otel_novaberg import UsageError
from otel_novaberg.files.lines import UnreadableFile
from otel_novaberg.profiles.toml_file import read_profile
from tests.files.samples import ENTRIES, as_csv, as_jsonl, read
from tests.files.test_profile_file import PROFILE

EXPORT = Path(__file__).parents[1] / "fixtures" / "export.v1.jsonl"
PIECES = [*(bytes([byte]) for byte in b"\"\\{}[],;|\t\n\r\x00\xff-.:'"), b"\\ud83e", b"1e999", b"null", "²ü".encode()]
ODD_VALUES = [None, True, -1, 2**70, 1.5, "", "\ud83e", "²", "x" * 300, [], [[]], ["\ud83e"], {"a": None}, {"a": {}}]


def changed(data, rng):
    for _ in range(rng.randint(1, 4)):
        place = rng.randrange(len(data) + 1)
        piece = rng.choice([*PIECES, b"", data[place : place + 40]])
        data = data[:place] + piece + data[place + rng.choice((0, 1, 1, 20)) :]
    return data


def test_damaged_files_give_rows_or_causes():
    rng = random.Random(1)
    texts = (as_csv(), as_csv(delimiter="\t"), as_jsonl(), json.dumps({"log": ENTRIES}, indent=1))
    samples = [text.encode() for text in texts] + [gzip.compress(as_csv().encode(), mtime=0), as_csv().encode("utf-16")]
    outcomes = set()
    for _ in range(1200):
        try:
            rows, bad = read(changed(rng.choice(samples), rng))
            outcomes |= {"rows"} if rows and not bad else {"rejects"}
        except UnreadableFile:
            outcomes.add("unreadable")

    assert outcomes == {"rows", "rejects", "unreadable"}


def test_any_value_in_any_field_is_stored_or_rejected(cli, file, sql):
    rng = random.Random(2)
    own = [json.loads(line) for line in EXPORT.read_text(encoding="utf-8").splitlines()[2:-1]]
    lines = [
        json.dumps(row | {"span_id": f"{rng.getrandbits(64):016x}", name: value})
        for row in (*ENTRIES, *own)
        for name in row
        for value in ODD_VALUES
    ]

    result = cli("import", file("\n".join(lines)), "--json").json

    assert min(result["imported"], result["rejected"]) > 100
    assert sql("SELECT count() AS n FROM spans") == [{"n": result["imported"]}]
    assert cli("export").code == 0


def test_damaged_profiles_load_or_name_their_file(file):
    rng = random.Random(3)
    values = list(re.finditer(r"(?m)(?<== ).*$", PROFILE))
    odd = ("1", "true", "[]", "[[]]", "{}", '""', "2026-01-01", "nan", "[1, {a = 1}]", '"\\u0000"')
    texts = [(PROFILE[: found.start()] + value + PROFILE[found.end() :]).encode() for found in values for value in odd]
    loaded, messages = [], []
    for data in texts + [changed(PROFILE.encode(), rng) for _ in range(400)]:
        try:
            loaded.append(read_profile(file(data, "p.toml")).fingerprint)
        except UsageError as error:
            messages.append(str(error))

    assert loaded
    assert all("p.toml" in message for message in messages)
