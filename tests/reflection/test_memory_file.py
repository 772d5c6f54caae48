import textwrap
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otel_novaberg import UsageError
from otel_novaberg.reflection.rules import habits, memory_file
from otel_novaberg.reflection.rules.intention import Owner
from tests.reflection.support import ADA, BOB, MOSTLY_WARM, SUPPORT, record, repeated, stated

CODE = "I ask for code: leave out the preamble"
LATE = "When it is late, then grüß kurz"


@pytest.fixture
def path(log, cli, tmp_path):
    stated(log, "I ask for code", "leave out the preamble", ADA)
    stated(log, "it is late", "grüß kurz", ADA)
    stated(log, "in doubt", "ask")
    assert cli("intentions", "export", tmp_path / "MEMORY.md").code == 0
    return tmp_path / "MEMORY.md"


@pytest.fixture
def edited(path, cli):
    """Replace some text, read the file back, and return what changed."""

    def read_back(old="", new=""):
        text = path.read_text("utf-8")
        assert old in text
        path.write_text(text.replace(old, new), "utf-8")
        return [(rule["change"], rule["text"]) for rule in cli("intentions", "import", path, "--json").json["changed"]]

    return read_back


def line_with(words, path):
    return next(line for line in path.read_text("utf-8").splitlines(keepends=True) if words in line and "[" in line)


def test_each_edit_is_applied_once(edited):
    assert edited() == []
    for old, new, changes in (
        ("grüß kurz", "whisper", [("replaced", "When it is late: whisper")]),
        ("preamble (strength 0.5)", "preamble (strength 0,8)", [("strengthened", f"When {CODE}")]),
        ("[x] When in doubt", "[ ] When in doubt", [("stopped", "When in doubt: ask")]),
        ("it is late", "I yawn", [("stated", "When I yawn: whisper"), ("stopped", "When it is late: whisper")]),
        ("## Global\n", "* Wenn es regnet, dann sag es\n## Global\n", [("stated", "When es regnet: sag es")]),
    ):
        assert edited(old, new) == changes  # the earlier edits are still in the file
    assert edited() == []


def test_a_deleted_line_stops_its_rule_and_a_tick_resumes_it(log, cli, path, edited):
    assert edited(line_with(LATE, path), "") == [("stopped", "When it is late: grüß kurz")]

    cli("intentions", "export", path)

    assert edited("[ ]", "[X]") == [("resumed", "When it is late: grüß kurz")]
    assert len(log.intentions(ADA)) == 3


def test_a_new_line_takes_the_scope_of_its_section(log, edited):
    edited("## Global\n", "## Global\n- When it snows: say so\n")
    edited("## Project", "- When I sneeze: bless me\n\n## Project")

    assert {rule.when for rule in log.intentions(BOB)} == {"in doubt", "it snows"}
    assert "I sneeze" in {rule.when for rule in log.intentions(ADA)}


def test_an_old_file_undoes_nothing_newer(log, edited):
    log.feedback(ADA, "Stop that", stated(log, "it is late", "grüß kurz", ADA))
    log.remember("I ask for code", "explain it first", ADA, add=False)
    stated(log, "it rains", "say so", ADA)

    assert edited() == []


def test_an_intention_is_reworded_and_keeps_its_evidence(log, cli, path, edited):
    record(log, repeated(MOSTLY_WARM))
    [rule] = log.reflect(ADA).formed
    cli("intentions", "export", path)

    assert edited(rule.text, "I want more colour.") == [("reworded", "I want more colour.")]

    assert log.reflect(ADA).formed == []
    assert (log.intentions(ADA)[0].evidence, log.intentions(ADA)[0].promotes) == (rule.evidence, rule.promotes)


def test_one_bad_line_changes_nothing(log, cli, path):
    before, (head, _) = log.intentions(ADA), path.read_text("utf-8").split("## Project")

    for line, cause in (
        ("- Be nice", "When X, then Y"),
        ("- When I deploy, then use password=hunter2", "not stored"),
        ("- When it rains, then say so (strength high)", "a number from 0 to 1"),
        ("<!-- a comment that has no end", "no end"),
    ):
        path.write_text(f"{head.replace('preamble', 'greeting')}{line}\n", "utf-8")
        ran = cli("intentions", "import", path)
        assert ran.code == 2
        assert f"Line {head.count(chr(10)) + 1}:" in ran.err
        assert cause in ran.err

    assert log.intentions(ADA) == before


def test_a_file_cut_short_stops_no_rule(path, edited):
    text = path.read_text("utf-8")

    assert edited(text[text.index("- [x]") + len(line_with("- [x]", path)) :], "") == []


def test_a_file_is_not_read_for_another_pair_or_written_over_a_foreign_one(log, cli, path, tmp_path):
    (tmp_path / "notes.md").write_text("# My notes")

    assert cli("intentions", "import", path, "--user", "bob", "--character", "bot").code == 2
    assert cli("intentions", "export", tmp_path / "notes.md").code == 2
    assert (len(log.intentions(BOB)), (tmp_path / "notes.md").read_text()) == (1, "# My notes")


def test_the_manuals_file_has_the_exported_line_and_adds_the_other(log, cli, tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "memory.md").read_text("utf-8")
    shown, pair = manual.partition("```markdown\n")[2].partition("```")[0], ("user-1", "assistant")
    for then in ("explain it first", "leave out the preamble", "leave out the preamble"):
        log.remember("I ask for code", then, pair, add=False)
    (path := tmp_path / "MEMORY.md").write_text(shown)

    assert shown.rpartition("- When")[0] in cli("intentions", "export").out
    changed = cli("intentions", "import", path, "--json").json["changed"]

    assert [(rule["change"], rule["text"]) for rule in changed] == [("stated", "When it is late: keep it short")]


def wrapped(text):
    wrapper = textwrap.TextWrapper(40, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.split("\n")))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("- [", "* [").replace(", then", ",\u00a0then").encode(),
        lambda text: wrapped(text).encode(),
    ],
)
def test_a_file_reads_alike_however_an_editor_saved_it(tmp_path, saved):
    rules = [habits.new_habit(when, "grüß kurz", Owner(pair=ADA), SUPPORT) for when in ("it is late", "I yawn")]
    text = memory_file.render(rules, ADA, "shop", "en")

    def read(data):
        (tmp_path / "MEMORY.md").write_bytes(data)
        file = memory_file.read(tmp_path / "MEMORY.md")
        return [replace(line, number=0) for line in file.lines], file.export, file.prose

    assert read(saved(text)) == read(text.encode())


PIECES = st.sampled_from(
    ["<!--", "-->", "\\", "[x] ", "(strength 0.9)", ", then ", ": ", "\n## Global\n", "ü", " ", "a"]
)
WORDS = st.lists(PIECES, min_size=1, max_size=6).map("".join).filter(str.strip)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(when=WORDS, then=WORDS, name=WORDS)
def test_a_users_words_stay_words(tmp_path_factory, when, then, name):
    path, pair = tmp_path_factory.getbasetemp() / "MEMORY.md", ADA._replace(user_id=name)
    rule = habits.new_habit(f"so {when}", then, Owner(pair=pair), SUPPORT)
    path.write_text(memory_file.render([rule], pair, name, "en"), "utf-8")

    file = memory_file.read(path)

    [line] = file.lines
    assert (line.text, line.strength, line.scope) == (memory_file.sentences(rule)["en"], 0.5, "pair")
    assert (file.export.pair, file.export.project) == (pair, name)


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "no rule"), (b"ELF\0\1", "plain text"), (b" " * 5 * 2**20, "limit")],
    ids=["empty", "binary", "huge"],
)
def test_what_is_no_memory_file_is_refused(tmp_path, data, cause):
    (tmp_path / "MEMORY.md").write_bytes(data)

    with pytest.raises(UsageError, match=cause):
        memory_file.read(tmp_path / "MEMORY.md")
