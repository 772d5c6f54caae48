"""The reference lists what there is, and there is what it lists."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest

from otel_novaberg import PipelineLog
from otel_novaberg.cli import commands

REFERENCE = (Path(__file__).parents[1] / "docs" / "reference.md").read_text()
LISTED = set(re.findall(r"`(\w+)", REFERENCE))


@pytest.mark.parametrize("package", ["", ".contracts", ".experiments", ".novaberg"])
def test_each_exported_name_is_listed(package):
    module = import_module(f"otel_novaberg{package}")

    assert {name for name in module.__all__ if getattr(module, name)} <= LISTED


def test_each_method_and_command_is_listed():
    assert {name for name in vars(PipelineLog) if not name.startswith("_")} <= LISTED
    assert {module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__)} <= LISTED


def test_each_listed_column_exists(sql):
    views = re.findall(r"^\| `(\w+)` \|.*\| (.*) \|$", REFERENCE.partition("## Views")[2], re.MULTILINE)

    assert len(views) == 5
    for view, columns in views:
        assert sql(f"SELECT {columns} FROM {view}") == []
