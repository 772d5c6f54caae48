"""What release 0.1.0 wrote opens today, and each public read of it gives what that release gave."""

import shutil

import pytest

from tests.release import reads
from tests.release.comparing import differences
from tests.release.conftest import FIXTURES, recorded

RESULTS = recorded("results.json")


@pytest.mark.parametrize("read", [reads.views, reads.commands, reads.searches, reads.memory, reads.pages])
def test_a_store_and_its_unshipped_spool_read_the_same(old_store, read):
    assert not "\n".join(differences(RESULTS[read.__name__], read(old_store)))


def test_an_export_is_imported_whole(store):
    assert differences(RESULTS["export"], reads.imported_export(store, FIXTURES / "export.jsonl.gz")) == []


def test_a_memory_file_a_reflection_and_the_commands_that_write_give_the_same(tmp_path):
    """These change the store, so they have a copy of their own."""
    store = reads.unpacked(FIXTURES, tmp_path)
    try:
        found = reads.changes(store, FIXTURES / "MEMORY.md", tmp_path)
    finally:
        shutil.rmtree(store, ignore_errors=True)

    assert not "\n".join(differences(RESULTS["changes"], found))
