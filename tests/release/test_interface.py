"""The public interface has all that release 0.1.0 had, and the reference lists all that it has."""

import re
from pathlib import Path

import pytest

from tests.release import interface, reads
from tests.release.comparing import differences
from tests.release.conftest import recorded

RELEASED = recorded("interface.json")
REFERENCE = (Path(__file__).parents[2] / "docs" / "reference.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("part", "describe"),
    [("python", interface.python_names), ("commands", interface.command_line), ("spans", interface.span_attributes)],
)
def test_nothing_is_removed_or_changed(part, describe):
    assert differences(RELEASED[part], describe()) == []


def test_the_reference_lists_each_name_method_and_command():
    names = interface.python_names()
    public = {name.rpartition(".")[2] for name in names if name.startswith("otel_novaberg")}
    public |= {*names["otel_novaberg.PipelineLog"]["members"], *interface.command_line()}

    # `CapturedLog` is only the type of what `capture` gives.
    assert public - set(re.findall(r"`([\w-]+)", REFERENCE)) <= {"CapturedLog"}


def test_the_reference_lists_the_columns_that_are_compared():
    rows = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", REFERENCE.partition("## Views")[2], re.MULTILINE)

    assert {view: columns.replace("`", "") for view, columns in rows} == reads.VIEWS


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda pair, limit=5, *, now=None, more=1: None, False),
        (lambda pair=None, limit=5, now=None: None, False),
        (lambda pair, limit=5: None, True),
        (lambda whose, limit=5, *, now=None: None, True),
        (lambda pair, limit=6, *, now=None: None, True),
        (lambda pair, limit, *, now=None: None, True),
        (lambda pair, *, limit=5, now=None: None, True),
        (lambda pair, more=1, limit=5, *, now=None: None, True),
        (lambda pair, limit=5, *, now=None, more: None, True),
    ],
)
def test_only_a_change_that_breaks_a_caller_is_a_difference(changed, breaks):
    released = interface.signature(lambda pair, limit=5, *, now=None: None)

    assert bool(differences(released, interface.signature(changed))) is breaks
