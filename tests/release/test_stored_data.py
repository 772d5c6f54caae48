"""What an earlier release wrote opens today, and each public read of it gives what that release gave."""

import re
from contextlib import contextmanager

import pytest

from otel_novaberg import connect
from tests.page.conftest import client_of
from tests.release import reads
from tests.release.comparing import differences

# These users' rows are repaired or taken over, which has a test of its own.
_OF_TRACES = re.compile('"(dee|eve|fay)"')
_REPAIRED = {  # the calls, and the pairs with turns
    "0.1.0": ([], []),
    "0.2.0": (
        [
            ("cancel_prescription", "", ""),
            ("look_up", "dee", "desk"),
            ("of_a_subagent", "dee", "desk"),
            ("of_billing", "eve", "billing"),
            ("of_desk", "dee", "desk"),
            ("waited", "fay", "desk"),
        ],
        [("dee", "desk"), ("eve", "billing"), ("eve", "desk"), ("fay", "desk")],
    ),
}

# The counts are the same. A rank or a course shows the newest rows, as any answer does, and a node that is off a turn's
# path is known not to have run, even if another node's row is missing.
_ANSWERED_OTHERWISE = re.compile(
    r"^/[^/]*(most\?|least|nie\?|develop)[^/]*/(text|rows)|^/[^/]*escalate[^/]*/(text|turns)"
)


def test_the_views_of_a_store_and_its_unshipped_spool_have_the_same_rows(old_store, results):
    then, now = (
        {
            view: [row for row in rows if not _OF_TRACES.search(row)]
            for view, rows in views.items()
            if view != "retention"
        }
        for views in (results["views"], reads.views(old_store))
    )

    assert not "\n".join(differences(then, now))


def test_guessed_owners_are_repaired_where_other_rows_prove_it_and_the_spans_that_waited_are_stored(old_store, release):
    calls, turns = (
        [tuple(row.values()) for row in reads.command_json(old_store, "sql", query)]
        for query in (
            "SELECT tool, user_id, character_id FROM tool_calls ORDER BY tool",
            "SELECT DISTINCT user_id, character_id FROM turns WHERE user_id IN ('dee', 'eve', 'fay') ORDER BY ALL",
        )
    )

    assert (calls, turns) == _REPAIRED[release.name]


def test_each_page_has_the_same_status(old_store, results):
    @contextmanager
    def in_this_process(store):
        with connect(store) as log:
            yield client_of(log)

    assert reads.pages(old_store, in_this_process) == results["pages"]


@pytest.mark.parametrize("read", [reads.commands, reads.memory])
def test_they_read_the_same(old_store, results, read):
    assert not "\n".join(differences(results[read.__name__], read(old_store)))


def test_a_search_counts_and_shows_the_same(old_store, results):
    then, now = (
        dict(zip(results["searches"], each.values(), strict=True))
        for each in (results["searches"], reads.searches(old_store))
    )

    assert not "\n".join(line for line in differences(then, now) if not _ANSWERED_OTHERWISE.search(line))


def test_an_export_is_imported_whole(store, release, results):
    assert differences(results["export"], reads.imported_export(store, release / "export.jsonl.gz")) == []


def test_a_memory_file_a_reflection_and_the_commands_that_write_give_the_same(old_store, release, results, tmp_path):
    """These change the store, so they come last."""
    assert not "\n".join(differences(results["changes"], reads.changes(old_store, release / "MEMORY.md", tmp_path)))
