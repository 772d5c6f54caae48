"""The docs' examples run, page by page, and their links lead somewhere."""

import re
import shlex
import sys
import types
from pathlib import Path

import pytest

from otel_novaberg import PipelineLog

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+)(?: file=(\S+))?\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PROMPT = "$ otel-novaberg "


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] in ("python", "console") or block[1]]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    script = sys.modules["example"] = types.ModuleType("example")
    try:
        for language, file_name, code in examples(page):
            if file_name:
                Path(file_name).write_text(code)
            elif language == "python":
                exec(compile(code, page.name, "exec"), vars(script))
            else:
                for line in code.replace("\\\n", " ").splitlines():
                    if line.startswith(PROMPT):
                        ran = cli(*shlex.split(line.removeprefix(PROMPT), comments=True))
                        assert ran.code == 0, f"{line}\n{ran.out}{ran.err}"
    finally:
        for log in vars(sys.modules.pop("example")).values():
            if isinstance(log, PipelineLog):
                log.close()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = BLOCK.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_each_test_that_a_page_names_exists():
    named = {name for page in PAGES for name in re.findall(r"`(test_\w+)`", page.read_text())}
    written = {name for path in ROOT.glob("tests/**/*.py") for name in re.findall(r"def (test_\w+)", path.read_text())}

    assert named
    assert named <= written
