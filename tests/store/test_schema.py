"""Migrations apply themselves, and a store from a later release is left alone."""

from contextlib import closing

import pytest

from otel_novaberg.spool.segments import backlog_bytes
from otel_novaberg.store import statements
from otel_novaberg.store.connection import Connection
from otel_novaberg.store.schema import present_schema, wanted_schema
from otel_novaberg.store.store import Store
from tests.spool.support import PATIENCE, decide, finished, leave_segment, location_of, numbers_in, row, script

MIGRATE_WHEN_TOLD = """
    from otel_novaberg.model.settings import Settings
    from otel_novaberg.store import schema
    from otel_novaberg.store.location import locate
    from otel_novaberg.store.store import Store
    apply = schema._apply
    schema._apply = lambda *arguments: (print("applied"), apply(*arguments))
    print("ready", flush=True)
    input()
    print(Store(locate(Settings.load(store=sys.argv[1]))).owner_sql("SELECT 1 FROM records"))
"""
CONTENTS = """
    SELECT name, create_table_query, total_rows FROM system.tables
    WHERE database = currentDatabase() AND name != 'schema_migrations' ORDER BY name
"""


def test_of_two_processes_that_start_together_one_migrates_and_both_go_on(unmigrated):
    processes = [script(MIGRATE_WHEN_TOLD, unmigrated) for _ in range(2)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * 2

    for process in processes:
        print(file=process.stdin, flush=True)

    assert sorted(finished(process)[0] for process in processes) == ["[]\n", "applied\n[]\n"]
    assert present_schema(Connection(location_of(unmigrated))) == wanted_schema()


def test_every_step_may_be_repeated_and_keeps_the_rows(opened, sql):
    """As after a crash between a step and its note, or where two machines migrate at once."""
    leave_segment(opened.location.spool, row(1))
    assert numbers_in(sql) == [1]
    opened.connection.raw("DROP VIEW records")
    opened.connection.raw("TRUNCATE TABLE schema_migrations")

    with Store(opened.location) as again:
        assert again.owner_sql("SELECT choice['number'] AS n FROM records") == [{"n": "1"}]
    assert present_schema(opened.connection) == wanted_schema()


def test_a_later_release_applies_only_its_new_steps(unmigrated, tmp_path, monkeypatch):
    def release(*steps, view):
        files = {"migrations": statements.files_in("migrations")[:1], "views": [tmp_path / "view.sql"]}
        files["views"][0].write_text(f"CREATE OR REPLACE VIEW notes_view AS {view}")
        for number, step in enumerate(steps, 1):
            files["migrations"].append(tmp_path / f"{number}_step.sql")
            files["migrations"][-1].write_text(step)
        monkeypatch.setattr(statements, "files_in", files.get)
        with Store(location_of(unmigrated)) as store:
            return store.owner_sql("SELECT * FROM notes_view")

    first = "CREATE TABLE notes ENGINE = Log AS SELECT 1 AS n"  # it would fail if it ran again
    assert release(first, view="SELECT n FROM notes") == [{"n": 1}]
    assert release(first, view="SELECT n + 1 AS m FROM notes") == [{"m": 2}]
    assert release(first, "INSERT INTO notes SELECT 5", view="SELECT sum(n) AS m FROM notes") == [{"m": 6}]


@pytest.fixture
def too_new(opened):
    opened.insert("schema_migrations", b'{"version": 9999}')
    with closing(Connection(opened.location)) as bare:
        yield bare
        bare.raw("ALTER TABLE schema_migrations DELETE WHERE version = 9999", settings={"mutations_sync": 2})


@pytest.mark.expects_fault("newer release")
def test_a_store_from_a_later_release_is_refused_untouched(too_new, cli, open_log, caplog):
    before = too_new.rows(CONTENTS), present_schema(too_new)
    log = open_log(retention_days=1)
    decide(log, [1])

    caught_up = log.runtime.shipper.catch_up(PATIENCE, patient=False)
    log.close()
    ran, checks = cli("turns"), cli("doctor")

    assert not caught_up
    assert backlog_bytes(log.runtime.location.spool) > 0
    assert (ran.code, checks.code) == (1, 1)
    assert all("newer release" in said for said in (caplog.text, ran.err, checks.out))
    assert (too_new.rows(CONTENTS), present_schema(too_new)) == before


@pytest.mark.parametrize("view", ["records", "coverage", "dominance", "retention", "losses"])
def test_a_public_view_can_be_read_from_another_database(log, view):
    connection = log.runtime.store.connection

    assert connection.raw(f"SELECT count() FROM {connection.database}.{view}", in_database=False) == b"0\n"
