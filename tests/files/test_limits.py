"""The limits of the readers, each in a process that the system stops if it takes too much memory or CPU time."""

import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from otel_novaberg import Limits
from otel_novaberg.files import lines, loader
from tests.files.samples import as_csv, as_jsonl, entry, read

CAPPED = """
import gzip, resource, sys
from pathlib import Path
from otel_novaberg.files.lines import UnreadableFile
from otel_novaberg import UsageError
from otel_novaberg.profiles.toml_file import read_profile
from tests.files.samples import as_csv, as_jsonl, entry, read

MIB = 2**20
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200 * MIB,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))

def refusal(reader, data):
    try:
        reader(data)
    except (UnreadableFile, UsageError) as error:
        return str(error)

def with_content(content):
    return as_jsonl([entry(1, inhalt="X"), entry(2)]).replace('"X"', content)

def profile(text):
    Path(sys.argv[1]).write_text(text)
    read_profile(Path(sys.argv[1]))

endless = gzip.compress(b"x" * 10 * MIB) * 30
for good in (as_csv([entry(1)]), as_jsonl([entry(1)])):
    rows, bad = read(gzip.compress(good.encode()) + endless + gzip.compress(b"\\n" + good.encode()))
    assert len(rows) == 2 and "longer than the limit of 8,388,608 bytes" in str(bad), bad
assert "longer than the limit" in refusal(read, gzip.compress(b'[{"a": "') + endless)

rows, bad = read(with_content('{"text": "' + "x" * (8 * MIB - 300) + '"}'))
assert not bad and rows[0]["cut"] == 1 and len(rows[0]["content"]["text"]) < 66_000

rows, bad = read(with_content("[" * 33 + "]" * 33))
assert not bad and rows[0]["cut"] == 1
rows, bad = read(with_content("[" * MIB + "]" * MIB))
assert len(rows) == 1 and "nested too deeply" in bad[1]

assert "larger than the limit" in refusal(profile, "#" * 2 * MIB)
assert "nested too deeply" in refusal(profile, "a = " + "[" * 100_000)
assert "nested too deeply" in refusal(profile, "a." * 400_000 + "a = 1")
assert "nested too deeply" in refusal(profile, "[" + '"a" . ' * 100_000 + "a]")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_input_past_a_limit_is_refused_within_the_caps(tmp_path):
    command = [sys.executable, "-c", CAPPED, tmp_path / "profile.toml"]

    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=False)

    assert (done.returncode, done.stderr) == (0, "")


def test_ten_times_the_rows_need_no_more_memory(cli, file, monkeypatch):
    monkeypatch.setattr(loader, "BATCH_BYTES", 2**18)
    monkeypatch.setattr(lines, "_READ_BYTES", 2**18)

    def saved(numbers, spell):
        """Rows of 9 KB, of which one in 50 has a secret to mask."""
        values = {"werte": ["x " * 120] * 37}
        rows = [entry(number, inhalt=values if number % 50 else values | {"password": "x"}) for number in numbers]
        return file(spell(rows))

    cli("import", saved([0], as_csv))  # loads the command's modules
    for spell, counted_as in ((as_csv, "imported"), (json.dumps, "duplicates")):
        peaks = []
        for numbers in (range(1, 81), range(1000, 1800)):
            path = saved(numbers, spell)
            tracemalloc.start()
            result = cli("import", path, "--json").json
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
            assert result[counted_as] == len(numbers)

        assert peaks[1] < 2 * peaks[0]


def test_the_line_limit_counts_bytes_and_allows_a_line_of_just_that_size():
    line = as_jsonl([entry(1, inhalt={"text": "ü" * 50})])
    size = len(line.encode()) - 1

    assert read(line, Limits(import_line_bytes=size))[1] == {}
    assert "longer than the limit" in read(line, Limits(import_line_bytes=size - 1))[1][1]
