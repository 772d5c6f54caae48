"""The docs' examples run and print what the docs show, page by page, and their links lead somewhere."""

import re
import sys
from pathlib import Path

import pytest

from tests.guard.chat import Chat, calls
from tests.support.examples import BLOCK, examples, matches, run_python
from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page.read_text())], ids=lambda page: page.name)
def test_the_examples_print_what_the_page_shows(page, run_page):
    run_page(page.read_text())


def test_the_first_lines_of_the_readme_guard_a_readers_agent(run_page, sql):
    """They are a fragment, so the test brings the model and the tool that a reader has."""
    [lines] = (code for language, _, code in BLOCK.findall((ROOT / "README.md").read_text()) if language == "py")
    script = sys.modules["example"]

    def refund(order_id: str):
        """Pay an order's price back."""
        return "Error: payment failed"

    script.model, script.refund = Chat(replies=[calls("B22"), "I refunded order B22.", "I am sorry."]), refund
    run_python(lines, script)

    assert [message.text for message in script.result["messages"] if message.type == "ai"] == ["", "I am sorry."]
    assert sql("SELECT user_id, status, about FROM tool_calls") == [
        {"user_id": "user-1", "status": "failed", "about": ["B22"]}
    ]


def test_the_reference_lists_the_commands_as_they_are():
    page = reference.PAGE.read_text()

    assert reference.with_commands(page) == page, "Run `make reference`."
    assert reference.with_commands(page.replace("`--took-effect`", "`--done`")) == page


@pytest.mark.parametrize(
    ("name", "shown", "wrong"),
    [("opentelemetry.md", "Imported 2 rows", "Imported 3 rows"), ("contracts.md", "0 of 120 such", "1 of 120 such")],
)
def test_a_wrong_figure_on_a_page_fails(run_page, name, shown, wrong):
    text = (ROOT / "docs" / name).read_text()

    with pytest.raises(pytest.fail.Exception, match=f"(?s)The page shows:.*{wrong}.*It printed:.*{shown}"):
        run_page(text.replace(shown, wrong))


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("Turn 7f3a\n2 rows\nDone.", True),
        ("Turn …\n2 rows\nDone.", True),
        ("…\n2 rows\n…", True),
        ("Turn …\n3 rows\nDone.", False),
        ("Turn …\nDone.", False),
        ("Turn 7f3a\n2 rows", False),
        ("2 rows\nDone.", False),
        ("…\nDone.\n2 rows", False),
        ("Turn 7f.a\n…", False),
    ],
)
def test_only_what_is_marked_may_vary(shown, expected):
    assert matches(shown, "Turn 7f3a\n2 rows  \nDone.\n") == expected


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_page_has_a_placeholder_or_installs_the_package_by_name(page):
    assert not re.findall(
        r"@@\w+@@|\bTODO\b|\bTBD\b|(?:pip install|uv add) ['\"]?otel[-_]novaberg\b(?!\S* @)", page.read_text()
    )
