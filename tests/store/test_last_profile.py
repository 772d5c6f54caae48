"""A server that answers late must not make the generic profile the last used."""

from otel_novaberg.model.settings import Settings
from otel_novaberg.store import profiles
from otel_novaberg.store.location import locate


def test_a_stand_in_is_not_remembered(open_log, store, monkeypatch, caplog):
    assert open_log("novaberg").flush()
    (locate(Settings.load(store=store)).home / "profile.json").unlink()  # as on another machine
    with monkeypatch.context() as late:
        late.setattr(profiles, "_SERVER_SECONDS", 0)
        stand_in = open_log()
    assert stand_in.flush()
    monkeypatch.setattr(profiles, "_SERVER_SECONDS", 30)

    assert (stand_in.runtime.profile.name, open_log().runtime.profile.name) == ("langgraph", "novaberg")
    assert "did not say in time" in caplog.text
