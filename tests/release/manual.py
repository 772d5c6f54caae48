"""The examples in the manual of the last release run on today's code, once the changelog's steps are taken.

`make test-released` runs this file. It reads the pages from git history.
"""

import re
import subprocess

import pytest

from benchmarks.released import CHECKOUT, COMMIT
from tests.support.examples import examples

WISHES = """
SCRIPT = {
    "From now on, give long and detailed answers.": {"kind": "wish", "then": "give long and detailed answers"},
    "No, shorter please.": {"kind": "correction", "then": "shorter please"},
    "Whenever I order coffee, always add oat milk.": {
        "kind": "wish", "when": "I order coffee", "then": "always add oat milk"
    },
    "When I forget my password, send me the reset link.": {
        "kind": "wish", "when": "I forget my password", "then": "send me the reset link"
    },
}


def reader(prompt, schema):
    import json

    if schema["title"] != "learned":
        return {"forbidden": False}
    rules, message = (json.loads(line.partition(": ")[2]) for line in prompt.splitlines()[-2:])
    change = SCRIPT.get(message, {"kind": "none"})
    return change | {"quote": message, "rules": [rules[-1]["id"]] if change["kind"] == "correction" else []}


"""
# For each page, the edits that the changelog asks of its reader, as a pattern and its replacement.
UPGRADE_STEPS = {
    "compare.md": [
        # A flag is printed as `true`, which widens the table.
        ("score.solved is 1  81", "score.solved is true  81"),
        (r"(?m)^(what|refund failed|topic is \w+)  ", r"\1     "),
        ("(?m)^─+$", "─…"),
    ],
    "intentions.md": [
        # Without a model, an objection's subject is its whole reason.
        ("ibuprofen, dose", "…"),
    ],
    "memory.md": [
        # `learn` needs a model.
        (r"def start\(\):\n    log = connect\(", WISHES + "def start():\n    log = connect(model=reader, "),
        # Habits have a heading of their own.
        (r"# > \[INTENTIONS\]", "# > [USER PREFERENCES]\n# > …"),
        # Nothing guesses which situations are alike.
        ("about a like situation", "about the same situation"),
    ],
    "search.md": [
        # Whether a call that timed out succeeded is not recorded.
        (
            r'(?s)# > Turns with a call of refund that succeeded: none of 3.*?"none"',
            'assert answer.status == "not_recorded"',
        ),
        # Without a model, only exact forms are read, and `check_reply` checks nothing.
        (
            'I cannot place "customer", "happy" in the log',
            "The question fits none of the forms that I read without a model",
        ),
        (r"# > \['the .*", "# > [] None"),
    ],
}


def released(*command):
    return subprocess.run(["git", *command], cwd=CHECKOUT, text=True, capture_output=True).stdout


PAGES = {
    path.removeprefix("docs/"): text
    for path in released("ls-tree", "--name-only", COMMIT, "README.md", "docs/").split()
    if path.endswith(".md") and examples(text := released("show", f"{COMMIT}:{path}"))
}
pytestmark = pytest.mark.skipif(not PAGES, reason=f"This copy has no git history that reaches back to {COMMIT}.")


@pytest.mark.parametrize("name", PAGES)
def test_the_released_examples_print_what_their_page_showed(name, run_page):
    text = PAGES[name]
    for pattern, replacement in UPGRADE_STEPS.get(name, ()):
        text, count = re.subn(pattern, replacement, text)
        assert count, pattern

    run_page(text)


def test_without_the_steps_a_page_that_needs_them_fails(run_page):
    with pytest.raises(Exception, match="learn needs a model"):
        run_page(PAGES["memory.md"])
