"""What we send to a server that is old, read-only, in the cloud or deduplicating. The engine stands in for it."""

import pytest

from otel_novaberg import StoreUnavailable
from otel_novaberg.model.settings import Settings
from otel_novaberg.store import connection
from otel_novaberg.store.location import locate


@pytest.fixture
def opened(store, sql):
    sql("SELECT 1")
    found = connection.Connection(locate(Settings.load(store=store)))
    yield found
    found.close()


def pretend(opened, name, value):
    """Make the client believe that the server has this setting."""
    settings = opened._connected().server_settings
    settings[name] = settings[name]._replace(value=value)


def test_a_server_that_is_too_old_is_refused_with_both_versions(opened, monkeypatch):
    monkeypatch.setattr(connection, "OLDEST_VERSION", "99.1")

    with pytest.raises(StoreUnavailable, match=r"too old: it is \d+\.\d+.* Use 99.1 or later"):
        opened.open()


@pytest.mark.parametrize("cloud_mode", ["0", "1"])
def test_only_in_the_cloud_a_read_waits_for_the_last_insert(opened, cloud_mode):
    pretend(opened, "cloud_mode", cloud_mode)

    assert opened.rows("SELECT getSetting('select_sequential_consistency') AS on") == [{"on": int(cloud_mode)}]


@pytest.mark.parametrize(("own", "sent"), [("0", 1), ("2", 0)])
def test_a_user_who_only_reads_is_not_sent_that_setting(opened, own, sent):
    pretend(opened, "readonly", own)

    assert opened.rows("SELECT getSetting('readonly') AS sent", settings={"readonly": 1}) == [{"sent": sent}]


def test_rows_that_a_deduplicating_table_once_had_are_stored_again(opened):
    opened.raw(
        "CREATE TABLE once (n UInt8) ENGINE = MergeTree ORDER BY n SETTINGS non_replicated_deduplication_window = 9"
    )
    for _ in range(2):
        opened.insert("once", b'{"n": 1}\n')

    assert opened.rows("SELECT count() AS rows FROM once") == [{"rows": 2}]
    opened.raw("DROP TABLE once")
