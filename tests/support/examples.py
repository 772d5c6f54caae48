"""Runs the examples of a page of the manual, and compares what they print with what the page shows."""

import io
import re
import shlex
import sys
import types
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from otel_novaberg import PipelineLog

BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.DOTALL | re.MULTILINE)
VARIES = "…"


def examples(text):
    return [block for block in BLOCK.findall(text) if block[0] in ("python", "console") or block[1]]


def matches(shown, printed):
    """Compare line by line. `…` stands for any text in a line, and on a line of its own for any number of lines."""
    pattern = "".join(
        r"(?:.*\n)*" if line == VARIES else ".+".join(map(re.escape, line.rstrip().split(VARIES))) + r"\n"
        for line in shown.splitlines()
    )
    return bool(re.fullmatch(pattern, "".join(f"{line.rstrip()}\n" for line in printed.splitlines())))


def check_output(example, shown, printed):
    if shown and not matches(shown, printed):
        pytest.fail(f"{example}\n\nThe page shows:\n{shown}\n\nIt printed:\n{printed}", pytrace=False)


def run_python(code, script):
    """The block's comments that begin with `# >` are its output."""
    with redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, "example.py", "exec"), vars(script))
    check_output(code, "\n".join(re.findall(r"^ *# ?> ?(.*)", code, re.MULTILINE)), printed.getvalue())


def run_console(session, cli):
    """The lines below a command are its output, from both streams, as a terminal shows it."""
    before, *commands = re.split(r"^\$ ", session.replace("\\\n", " "), flags=re.MULTILINE)
    assert not before, "A console block begins with a command."
    for command, _, shown in (text.partition("\n") for text in commands):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "otel-novaberg", "Other programs belong in a block fenced `sh`."
        with redirect_stderr(sys.stdout):
            ran = cli(*arguments)
        assert ran.code == 0, f"{command}\n{ran.out}"
        check_output(command, shown, ran.out)


@pytest.fixture
def run_page(cli, tmp_path, monkeypatch):
    """Runs the examples of a text in their order, in one namespace, folder and store."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("NOVABERG_LIMITS__SEARCH_SECONDS", "60")  # a busy machine must not change an answer
    script = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, "example", script)

    def run(text):
        for language, file_name, code in examples(text):
            if file_name:
                Path(file_name).write_text(code)
            elif language == "python":
                run_python(code, script)
            else:
                run_console(code, cli)

    yield run
    for log in vars(script).values():
        if isinstance(log, PipelineLog):
            log.close()
