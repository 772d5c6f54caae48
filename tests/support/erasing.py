import pytest


@pytest.fixture
def quick_erasures(monkeypatch):
    """An erasure does not wait the seconds until ClickHouse has removed the replaced files. test_disk.py does."""
    monkeypatch.setattr("otel_novaberg.erase._await_cleanup", lambda store, tables: None)
